//! The user's connection plugins.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use super::{play, with_ansible, without_ansible};
use crate::support::Project;
use crate::support::ansible::Core;
use crate::support::sshd::wait_until;

const PLUGIN: &str = include_str!("connection_plugin.py");
const PASSWORD: &str = "Tangerine-4711";

const ASKS_CONNECTION: &str = r#"
    from ansible.plugins.action import ActionBase
    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            said = self._low_level_execute_command("echo $PLACE")["stdout"].strip()
            return dict(said=[self._connection.transport, self._connection.get_option("place"), said])
"#;

/// Its host `node` has these variables.
fn project(variables: &str, tasks: &str) -> Project {
    let all = format!("[all:vars]\nansible_connection=nearby\nansible_password={PASSWORD}");
    with_ansible(Project::local(&play(tasks)))
        .file("hosts", &format!("node {variables}\n{all}\n"))
        .file("connection_plugins/nearby.py", PLUGIN)
}

/// The command lines of the processes that the plugin has started, directly or not.
fn processes_on_host(project: &Project) -> Vec<String> {
    let home = format!("HOME={}\0", project.home().display());
    let read =
        |path: &Path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let folders = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let is_on_host =
        |environment: &str| environment.contains(&home) && environment.contains("PLACE=");
    let found = folders.filter(|folder| is_on_host(&read(&folder.join("environ"))));
    found.map(|folder| read(&folder.join("cmdline"))).collect()
}

#[track_caller]
fn assert_host_is_clean(project: &Project) {
    wait_until("the host has no process", || processes_on_host(project).is_empty());
    let commands = project.read("commands");
    let folders = commands.split_whitespace().filter_map(|word| word.strip_suffix("/relay"));
    for folder in folders.map(|folder| folder.trim_start_matches('>')) {
        assert!(!Path::new(folder).exists(), "{folder}");
    }
}

fn runs_each_kind_of_task(core: Core, variables: &str, environment: &[(&str, &str)]) {
    let tasks = r#"
        - {shell: "echo $PLACE; cat; exit 3", args: {stdin: "{{ ansible_password }}"}, register: ran, failed_when: ran.rc != 3}
        - copy: {src: bytes, dest: "{{ playbook_dir }}/sent"}
          become: true
        - fetch: {src: "{{ playbook_dir }}/sent", dest: fetched, flat: true}
        - {raw: "echo $COUNT", loop: [a, b], register: first}
        - {raw: "echo $COUNT", register: second}
        - {asks_connection: , register: asked}
        - assert:
            that:
              - ran.stdout_lines == ['node', ansible_password]
              - first.results | map(attribute='stdout') | map('int') | list == [1, 2]
              - second.stdout | int == 1
              - asked.said == ['nearby', 'node', 'node']
    "#;
    let project = core
        .on(project(variables, tasks))
        .file("action_plugins/asks_connection.py", ASKS_CONNECTION);
    let project =
        environment.iter().fold(project, |project, (name, value)| project.env(name, *value));
    let bytes: Vec<u8> =
        (0..300_000_u32).map(|it| (it % 251 + it / 1000).to_le_bytes()[0]).collect();
    project.write("bytes", &bytes);
    project.play(&["-vvv"]).succeeds().never_says(PASSWORD);
    assert!(fs::read(project.path("fetched")).unwrap() == bytes);
    assert!(!project.read("commands").contains(PASSWORD));
    assert_host_is_clean(&project);
}

#[test]
fn a_plugin_carries_each_kind_of_task() {
    runs_each_kind_of_task(Core::chosen(), "", &[]);
}

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn a_plugin_may_drop_its_input_on_the_oldest() {
    runs_each_kind_of_task(
        Core::Oldest,
        "ansible_nearby_passes_input=no",
        &[("REFIT_NO_AGENT", "1")],
    );
}

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn a_plugin_may_end_what_a_command_leaves_on_the_newest() {
    let client = "ansible_nearby_client=unshare,--pid,--fork,--mount-proc";
    runs_each_kind_of_task(Core::Newest, client, &[]);
}

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn a_timeout_ends_the_command_and_the_jump_host_finds_no_session() {
    let tasks = r#"
        - ping:
        - {shell: "echo begun; sleep 60", timeout: 2, register: late, ignore_errors: true}
        - {raw: sleep 60, timeout: 1, register: raw, ignore_errors: true}
        - {shell: "echo $PPID", register: agent}
        - shell: "! grep -s PLACE /proc/{{ agent.stdout }}/environ"
          vars: {ansible_connection: local}
        - {command: "true", failed_when: late.stdout != 'begun' or raw is not failed}
    "#;
    let project = project("", tasks);
    project.play(&[]).succeeds().recap("node", "ignored=2");
    assert_host_is_clean(&project);
}

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn a_command_outlives_a_killed_refit_and_the_relay_does_not() {
    let line = "echo ran >>log; until [ -e go ]; do sleep 0.1; done; echo finished";
    let project = project(
        "",
        &format!("\n- {{shell: '{line}', register: ran, failed_when: ran.stdout != 'finished'}}\n"),
    );
    let mut refit =
        project.command(["run", "-i", "hosts", "play.yml"]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the command runs", || project.path("log").exists());
    refit.kill().unwrap();
    refit.wait().unwrap();
    wait_until("the relay has left", || !processes_on_host(&project).concat().contains("/relay\0"));
    project.write("go", "");
    project.refit(["resume", "last"]).succeeds();
    assert_eq!(project.read("log"), "ran\n");
    assert_host_is_clean(&project);
}

#[test]
fn each_failure_has_its_kind() {
    let hosts = "\
        ansible_nearby_place=nowhere\n\
        stopped ansible_nearby_client=false\n\
        faulty ansible_nearby_client=/absent\n\
        windows ansible_shell_type=powershell\n\
        device ansible_connection=ansible.netcommon.network_cli\n\
        misspelt ansible_connection=nearbye\n\
        lacking ansible_connection=some.collection.way";
    let output = project(hosts, "\n- ping:\n").play(&[]);
    output.never_says(PASSWORD).says("Failed to connect to the host via nearby: no way in with");
    output.recap("node", "unreachable=1").recap("stopped", "unreachable=1");
    for (host, reason) in [
        ("faulty", "the connection plugin nearby failed: FileNotFoundError"),
        ("windows", "its shell is `powershell`"),
        ("device", "does not have the connection `ansible.netcommon.network_cli`"),
        ("misspelt", "the connection plugin 'nearbye' was not found"),
        ("lacking", "refit roles install --collection some.collection"),
    ] {
        output.recap(host, "failed=1").says(reason);
    }
}

#[test]
fn a_fact_cannot_choose_the_client() {
    let module = r#"
        #!/bin/sh
        echo '{"ansible_facts": {"ansible_nearby_client": ["false"]}}'
    "#;
    let project = project("", "\n- claims:\n- raw: 'true'\n").script("library/claims", module);
    project.play(&[]).succeeds();
}

#[test]
fn check_names_a_connection_that_is_missing() {
    let project = project(
        "",
        "\n- {ping: , connection: nearby}\n- {ping: , connection: some.collection.way}\n",
    );
    project
        .refit(["check", "play.yml"])
        .exits(1)
        .says("`some.collection.way`")
        .never_says("`nearby`");
    without_ansible(project).play(&[]).exits(2).says("`nearby` is not one of refit's own");
}
