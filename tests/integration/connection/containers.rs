//! The connections `podman` and `docker`. `kubectl` meets a real cluster in the lab.

use crate::support::Project;
use crate::support::podman::Podman;

/// `sealed` has no folder that allows execution.
const CONTAINERS: &str = "
    podman run -d --name plain box
    podman run -d --name sealed --read-only --read-only-tmpfs=false box
    podman create --name stopped box";

const HOSTS: &str = "
    [up]
    plain
    other ansible_host=sealed
    [down]
    absent
    stopped
    clientless ansible_podman_executable=no-podman ansible_docker_executable=no-docker
";

const PLAY: &str = r#"
    - hosts: up
      vars:
        extra: {GREETING: "it's\ntwo lines\n"}
        ansible_podman_extra_env: "{{ extra }}"
        ansible_docker_extra_env: "{{ extra }}"
      tasks:
        - copy: {dest: /dev/shm/note, content: "for {{ inventory_hostname }}"}
        - shell: cat /dev/shm/note; printf ' %s.' "$GREETING"
          register: seen
        - command: id -un
          become: true
          become_method: su
          become_user: app
          register: became
        - command: sleep 600
          async: 600
          poll: 0
          register: job
        - meta: reset_connection
        - async_status: {jid: "{{ job.ansible_job_id }}"}
          register: before
        - command: podman restart -t 0 {{ ansible_host }}
          delegate_to: localhost
          vars: {ansible_host: "{{ hostvars[inventory_hostname].ansible_host | default(inventory_hostname) }}"}
        - wait_for_connection: {timeout: 60}
        - async_status: {jid: "{{ job.ansible_job_id }}"}
          register: after
          ignore_errors: true
        - assert:
            that:
              - ansible_facts.user_id == 'root'
              - seen.stdout == 'for ' ~ inventory_hostname ~ ' ' ~ extra.GREETING ~ '.'
              - became.stdout == 'app'
              - before is not finished
              - after is failed and after is finished
    - hosts: localhost
      gather_facts: false
      tasks:
        - add_host: {name: added, ansible_host: plain, ansible_user: app}
        - shell: id -un; pwd
          delegate_to: added
          register: delegated
        - debug: {msg: "delegated to {{ delegated.stdout_lines | join(' in ') }}"}
    - hosts: down
      gather_facts: false
      tasks:
        - ping:
"#;

fn check_the_play(podman: &Podman, project: &Project, client: &str, connection: &str) {
    podman.shell(project, CONTAINERS).succeeds();
    let output = podman.refit(project, &["run", "-i", "hosts", "play.yml", "-v", "-c", connection]);
    output.exits(4).says("delegated to app in /home");
    for host in ["plain", "other"] {
        output.recap(host, "ok=10 failed=0 unreachable=0");
    }
    for host in ["absent", "stopped", "clientless"] {
        output.recap(host, "unreachable=1");
    }
    output.says("using the agent (uploaded) as root").says("using the shell fallback as root");
    output.says(&format!("via {client}: cannot run no-{client}: No such file"));
    output.says("no such container").says("on running containers").never_says("via ssh");
}

fn project() -> Project {
    Project::new().file("hosts", HOSTS).file("play.yml", PLAY)
}

#[test]
fn podman_runs_a_play_with_the_agent_and_without() {
    let project = project()
        .file("group_vars/all.yml", "ansible_podman_working_dir: /home")
        .env("ANSIBLE_PODMAN_EXTRA_ARGS", "--log-level error");
    check_the_play(&Podman::start(), &project, "podman", "containers.podman.podman");
}

#[test]
#[ignore = "needs the docker client: scripts/test --full installs it"]
fn docker_does_the_same() {
    let project = project()
        .file("ansible.cfg", "[docker_connection]\nworking_dir = /home\n")
        .env("DOCKER_HOST", "unix:///run/test-engine.sock");
    let podman = Podman::start();
    let serve = "podman system service --time 0 $DOCKER_HOST >/dev/null 2>&1 &
                 timeout 60 sh -c 'until docker version; do sleep 0.1; done'";
    podman.shell(&project, serve).succeeds();
    check_the_play(&podman, &project, "docker", "docker");
}

/// The kernel's boot id stays, and the new container has no record of the command.
#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn a_command_is_collected_after_a_kill_and_not_run_again_in_a_new_container() {
    let play = "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: echo once >>/shared/first; until [ -e /shared/go ]; do sleep 0.02; done
            - shell: echo once >>/shared/second; sleep 600
    ";
    let project =
        Project::new().file("hosts", "box ansible_connection=podman").file("play.yml", play);
    let script = format!(
        "refit() {{ exec {} \"$@\"; }}
         await() {{ timeout 60 sh -c \"until [ -e $1 ]; do sleep 0.02; done\"; }}
         start() {{ podman run -d --name box -v $PWD:/shared box; }}
         start
         refit run -i hosts play.yml &
         await first; kill -KILL $!; wait $! || touch go
         refit resume last &
         await second; podman rm -f -t 0 box; start
         wait $!",
        project.binary.display()
    );
    let output = Podman::start().shell(&project, &script);
    output.exits(2).says("the node restarted during the command, which is not run again");
    assert_eq!([project.read("first"), project.read("second")], ["once\n"; 2]);
}

#[test]
fn a_fact_cannot_choose_the_client() {
    let play = "
        - hosts: all
          gather_facts: false
          tasks:
            - set_fact: {ansible_podman_executable: ./chosen, ansible_docker_gwbridge: up, cacheable: true}
              when: gathers is defined
            - debug: {msg: '{{ ansible_podman_executable | default(0) }} {{ ansible_docker_gwbridge }}'}
    ";
    let project = Project::local(play)
        .env("ANSIBLE_CACHE_PLUGIN", "jsonfile")
        .env("ANSIBLE_CACHE_PLUGIN_CONNECTION", "facts");
    project.play(&["-e", "gathers=yes"]).succeeds().says("./chosen up");
    project.play(&[]).succeeds().says("0 up");
}

#[test]
fn a_resume_stops_if_the_kubeconfig_is_another() {
    let hosts = |config: &str| {
        format!(
            "pod ansible_connection=kubectl ansible_kubectl_executable=./kubectl \
             ansible_kubectl_kubeconfig={config}\n"
        )
    };
    let play = "- {hosts: all, gather_facts: false, tasks: [command: 'true', command: 'false']}";
    let project = Project::local(play)
        .script("kubectl", "#!/bin/sh\nshift 4\nexec \"$@\"\n")
        .file("staging", "")
        .file("production", "")
        .file("hosts", &hosts("staging"));
    project.play(&[]).exits(2).recap("pod", "ok=1");
    project.write("hosts", hosts("production"));
    project.refit(["resume", "last"]).exits(1).says("`ansible_kubectl_kubeconfig` changed");
}
