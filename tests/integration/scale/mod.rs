//! Many hosts, and much output: what `benches/` relies on, as far as it can be counted.

mod growth;

use std::fs;
use std::iter::from_fn;

use refit_agent::protocol::ToAgent;
use refit_agent::protocol::frame::{self, TO_AGENT_LIMIT};

use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::Sshd;

fn bench_play(name: &str) -> String {
    format!("{}/benches/plays/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn tasks_that_use_only_variables_open_no_connection() {
    let line = |n| format!("host{n} ansible_host=127.0.0.1 rack=r{} number={n}\n", n / 40);
    let (control, workers): (String, String) =
        ((0..3).map(line).collect(), (3..1000).map(line).collect());
    let project = Project::new()
        .file("hosts", &format!("[control]\n{control}[workers]\n{workers}"))
        .script("ssh", "#!/bin/sh\ntouch connected; exit 255\n");
    let play = bench_play("variables.yml");
    let ran = project.refit(["run", "-i", "hosts", "-e", "ansible_ssh_executable=./ssh", &play]);
    ran.succeeds().says("r0-host2 is to lead").says("r24-host999 is to work").says("25 racks");
    assert!(!project.path("connected").exists());
}

#[test]
fn a_step_that_changes_nothing_costs_one_round_trip_at_most() {
    let sshd = Sshd::start();
    let project = Project::new()
        .file("hosts", &format!("node {} ansible_ssh_executable=./ssh", sshd.host_vars("app")))
        .script("ssh", "#!/bin/sh\ntee sent | ssh \"$@\"\n");
    let (play, base) = (bench_play("converge.yml"), format!("base={}", sshd.home("app").display()));
    let converge = || project.refit(["run", "-i", "hosts", "-e", &base, &play]);
    converge().succeeds();
    converge().succeeds().recap("node", "ok=16 changed=0");

    let sent = fs::read(project.path("sent")).unwrap();
    let mut sent = sent.as_slice();
    let requests = from_fn(|| frame::read(&mut sent, TO_AGENT_LIMIT).ok())
        .filter(|frame| matches!(frame.message, ToAgent::Batch(_) | ToAgent::Run(_)));
    // Of the 32 steps, `assert` and `set_fact` ask nothing of the node. A session's first command
    // costs one more request, which leaves the evidence that resuming needs. The facts are two
    // requests that travel together.
    assert_eq!((requests.count(), sshd.logins()), (30 + 1 + 1, 2));
}

#[test]
fn a_long_output_is_whole_in_the_log_and_fails_the_task_that_reads_it() {
    let project = Project::local(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - {shell: 'seq -f %0999g 1200', register: short}
            - {shell: 'seq -f %0999g 34000', register: long}
            - assert:
                that:
                  - short.output_truncated is undefined and short.stdout_lines | length == 1200
                  - long.output_truncated and long.rc == 0 and long.stderr == '' and long is succeeded
            - {debug: {msg: '{{ long.stdout_lines | default([]) | length }}'}, ignore_errors: true}
            - {debug: {msg: '{{ long | to_json }}'}, ignore_errors: true}
            - {ping: , failed_when: \"'ERROR' in long.stdout\", ignore_errors: true}
            - copy: {dest: dump, content: '{{ long.stdout }}'}
        ",
    );
    let output = project.play(&[]);
    output
        .exits(2)
        .recap("node", "ignored=3 failed=1")
        .says("`stdout` is not whole: it is over 32 MiB");
    assert!(!project.path("dump").exists());
    let logs = project.run_files().into_iter().filter(|(path, _)| path.starts_with("logs"));
    let printed = |log: &[u8]| memchr::memmem::find_iter(log, " out | ").count();
    assert_eq!(logs.map(|(_, log)| printed(&log)).collect::<Vec<_>>(), [1200, 34000]);
}

/// Runs a command twice on 40 hosts, after `ulimit` with these arguments.
fn under_limit(sshd: &Sshd, limit: &str) -> Output {
    // To refit, each value of an argument is another host to log in to.
    let line =
        |n| format!("node{n} {} ansible_ssh_extra_args=-oSendEnv=N{n}\n", sshd.host_vars("app"));
    let project = Project::new().file("hosts", &(0..40).map(line).collect::<String>()).file(
        "play.yml",
        "[{hosts: all, gather_facts: false, tasks: [{command: echo one}, {command: echo two}]}]",
    );
    let script = format!("ulimit {limit} && exec \"$0\" run -i hosts play.yml --forks 4");
    let mut shell = project.program("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_refit")]).output().unwrap().into()
}

#[test]
fn a_soft_limit_of_open_files_is_raised() {
    let sshd = Sshd::start();
    under_limit(&sshd, "-S -n 32").succeeds().recap("node39", "ok=2");
    assert_eq!(sshd.logins(), 40);
}

#[test]
fn under_a_hard_limit_idle_hosts_give_up_their_logins() {
    let sshd = Sshd::start();
    under_limit(&sshd, "-n 100").succeeds().recap("node39", "ok=2");
    assert!((41..80).contains(&sshd.logins()), "{} logins", sshd.logins());
}
