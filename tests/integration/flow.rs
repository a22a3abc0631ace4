//! What the recorded cases cannot show: refit's own additions, its messages, and signals.

use std::os::unix::fs::symlink;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::wait_until;

fn five_hosts(playbook: &str) -> Project {
    Project::local(playbook).file("hosts", "web[1:5] ansible_connection=local\n")
}

#[test]
fn a_stopped_play_names_its_rule_and_the_hosts_not_attempted() {
    for (keywords, rule) in [
        ("serial: 2, max_fail_percentage: 0", "max_fail_percentage"),
        ("serial: 2, any_errors_fatal: true", "any_errors_fatal"),
        ("serial: 1", "every host of the batch failed"),
    ] {
        let task = "{fail: {}, when: inventory_hostname == 'web1'}";
        let output = five_hosts(&format!(
            "- {{hosts: all, gather_facts: false, {keywords}, tasks: [{task}]}}"
        ))
        .play(&[]);
        output.exits(2).says(rule).says("web3, web4, web5");
    }
}

#[test]
fn repeat_while_runs_an_imported_playbook_until_its_condition_fails() {
    let project = Project::local(
        "
        - import_playbook: hop.yml
          repeat_while: hostvars.node.hops | default(0) < 3
        ",
    )
    .file("hop.yml", "- {hosts: all, gather_facts: false, tasks: [set_fact: {hops: '{{ hops | default(0) + 1 }}'}]}");
    project.play(&[]).succeeds().recap("node", "ok=3");
}

#[test]
fn what_a_host_returns_is_never_evaluated() {
    let project = Project::local(
        r#"
        - hosts: all
          gather_facts: false
          tasks:
            - command: cat payload
              register: said
            - set_fact: {kept: "{{ said.stdout }}"}
            - debug: {msg: "{{ item }}"}
              loop: ["{{ kept }}", "{{ hostvars.node.kept }}"]
            - include_tasks: show.yml
              loop: "{{ said.stdout_lines }}"
            - debug: "msg={{ kept }}"
        "#,
    )
    .file("show.yml", "- debug: {var: item}\n")
    .file("payload", "{{ lookup('pipe', 'touch evaluated') }}");
    project.play(&[]).succeeds().says("lookup('pipe'");
    assert!(!project.path("evaluated").exists());
}

#[test]
fn an_interrupt_lets_the_running_task_finish_and_starts_no_other() {
    let project = Project::local(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: touch started; until [ -e release ]; do sleep 0.05; done; touch finished
            - command: touch next
        ",
    );
    let stderr = std::fs::File::create(project.path("stderr")).unwrap();
    let mut command = project.command(["run", "-i", "hosts", "play.yml"]);
    let child = command.stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
    wait_until("the task starts", || project.path("started").exists());
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    wait_until("refit notices", || project.read("stderr").contains("interrupted"));
    project.write("release", "");

    Output::from(child.wait_with_output().unwrap()).exits(99).recap("node", "changed=1");
    assert!(project.path("finished").exists());
    assert!(!project.path("next").exists());
}

#[test]
fn a_prompt_without_a_terminal_names_the_flag_that_answers_it() {
    let project =
        Project::local("- {hosts: all, gather_facts: false, vars_prompt: [name: release]}");
    project.play(&[]).exits(1).says("-e release=VALUE");
    project.play(&["-e", "release=1"]).succeeds();
    project.play(&["-k"]).exits(1).says("--connection-password-file");
}

#[test]
fn a_link_named_after_an_ansible_command_acts_as_that_command() {
    let project = Project::local("- {hosts: all, gather_facts: false, tasks: [debug: msg=played]}");
    let run = |name: &str, arguments: &[&str]| {
        symlink(env!("CARGO_BIN_EXE_refit"), project.path(name)).unwrap();
        Output::from(project.program(project.path(name)).args(arguments).output().unwrap())
    };
    run("ansible-playbook", &["-i", "hosts", "play.yml"]).succeeds().says("played");
    run("ansible", &["all", "-i", "hosts", "-a", "echo spoken"])
        .succeeds()
        .says("node | CHANGED | rc=0 >>\nspoken\n");
    run("ansible-inventory", &["-i", "hosts", "--graph"]).succeeds().says("|--node");
    run("ansible-vault", &["--help"]).succeeds().says("encrypt_string");
}

#[test]
fn a_second_interrupt_ends_a_wait() {
    let project = Project::local("- {hosts: all, gather_facts: false, tasks: [pause: minutes=60]}");
    let file = |name| std::fs::File::create(project.path(name)).unwrap();
    let mut command = project.command(["run", "-i", "hosts", "play.yml"]);
    let mut child = command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap();
    for (stream, sign) in [("stdout", "Pausing"), ("stderr", "interrupted")] {
        wait_until(sign, || project.read(stream).contains(sign));
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    }
    assert_eq!(child.wait().unwrap().code(), Some(99));
    assert!(project.read("stdout").contains("the task was interrupted"));
}

#[test]
fn more_verbosity_shows_meta_tasks_odd_group_names_and_arguments() {
    let project = Project::local(
        "
- hosts: all
  gather_facts: false
  tasks:
    - {copy: {dest: note, content: shopping}, check_mode: true}
    - {meta: end_host, when: inventory_hostname == 'web1'}
",
    )
    .file("hosts", "[front-end]\nweb[1:2] ansible_connection=local\n");
    project.play(&[]).succeeds().never_says("META").never_says("front-end");
    (project.play(&["-vvv"]).succeeds())
        .says("META: ending play for web1")
        .says("continuing execution for web2")
        .says("not replaced: front-end")
        .says(r#""dest": "note""#)
        .never_says("shopping");
}

#[test]
fn a_listing_renders_the_names_and_hosts_of_plays() {
    let project = Project::local("- {name: 'On {{ target }}', hosts: ['{{ target }}', b]}");
    (project.play(&["--list-hosts", "-e", "target=node"]).succeeds())
        .says("play #1 (node,b): On node\tTAGS: []\n    pattern: ['node', 'b']\n");
}
