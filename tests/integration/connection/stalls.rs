//! The SSH connection is sound, and what is behind it does not answer.

use super::{WHO, finish_play, project, signal, start_play};
use crate::support::sshd::Sshd;

const IMPATIENT: &str = "ansible_ssh_timeout=3";

#[test]
fn a_message_that_never_ends_and_endless_login_noise_fail_only_their_hosts() {
    let sshd = Sshd::start();
    let project = project(&sshd, "ops", "", WHO);
    project.play(&[]).succeeds();
    // The real agent greets, and then the start of a message takes its place.
    let cut_short =
        r#"sleep 1 | eval "$SSH_ORIGINAL_COMMAND"; printf '\377\377\0\0half'; cat >/dev/null"#;
    sshd.exec(&format!(
        "cp -r home/ops/.cache home/app; chown -R app home/app
         kill $(cat /run/sshd.pid); while [ -e /run/sshd.pid ]; do sleep 0.1; done
         cat >>sshd_config <<'END'\nMatch User app\nForceCommand {cut_short}\n\
         Match User careful\nForceCommand while echo noise; do sleep 0.01; done\nEND"
    ));
    assert!(sshd.listen());
    let others = [("stuck", "app"), ("noisy", "careful")]
        .map(|(host, account)| format!("{host} {} {IMPATIENT}\n", sshd.host_vars(account)));
    project.write("hosts", project.read("hosts") + &others.concat());
    project
        .play(&[])
        .exits(4)
        .says("no whole message")
        .recap("stuck", "failed=1")
        .recap("noisy", "unreachable=1")
        .recap("node", "ok=2");
}

#[test]
fn a_timeout_ends_a_file_request_that_blocks() {
    let sshd = Sshd::start();
    sshd.exec("mkfifo home/ops/pipe");
    let tasks =
        format!("    - slurp: {{src: pipe}}\n      timeout: 1\n      ignore_errors: true\n{WHO}");
    project(&sshd, "ops", "", &tasks).play(&[]).succeeds().says("timed out").says("ran as ops");
}

#[test]
fn a_slow_host_fails_at_its_timeout_and_the_others_go_on() {
    let sshd = Sshd::start();
    let wait = "    - command: sleep {{ delay | default(0) }}\n      timeout: '{{ limit | default(100) }}'";
    let tasks = format!("{wait}{WHO}");
    let project = project(&sshd, "ops", "", &tasks);
    let slow = format!("slow {} delay=1000 limit=2\n", sshd.host_vars("app"));
    project.write("hosts", project.read("hosts") + &slow);
    project.play(&[]).exits(2).says("timed out").recap("slow", "failed=1").recap("node", "ok=3");
}

#[test]
#[ignore = "waits for more than a minute: scripts/test --full runs it"]
fn a_command_whose_agent_is_frozen_has_an_unknown_outcome_and_no_second_run() {
    let sshd = Sshd::start();
    let tasks =
        "- ping:\n- shell: echo once >>runs; touch started; until [ -e go ]; do sleep 0.1; done\n";
    let project = project(&sshd, "ops", IMPATIENT, tasks);
    let refit = start_play(&project, &sshd);
    signal(&sshd, "STOP", "refit/agent-");
    let output = finish_play(refit, &sshd);
    output.exits(2).says("has fallen silent").says("the outcome is unknown");
    assert_eq!(sshd.exec("cat home/ops/runs"), "once\n");
}
