//! Without a terminal, each question fails at once and names what answers it.

use std::process::Stdio;

use super::play;
use crate::support::Project;
use crate::support::project::Output;

/// With no controlling terminal, and with input that stays open, as under a CI runner.
fn unattended(project: &Project, line: &str) -> Output {
    let mut command = project.program("setsid");
    command.args(["--wait", env!("CARGO_BIN_EXE_refit")]).args(line.split(' '));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("setsid, from util-linux");
    let _input = child.stdin.take();
    child.wait_with_output().expect("refit ends").into()
}

#[test]
fn every_question_names_its_flag() {
    let project = play("\nvars_prompt: [{name: release}]\ntasks: []").file("key", "sesame-42\n");
    project.write("sealed", "a: 1\n");
    project.refit(["vault", "encrypt", "sealed", "--vault-password-file", "key"]).succeeds();
    for (line, answer) in [
        ("run -i hosts play.yml", "-e release=VALUE"),
        ("run -i hosts play.yml --step", "--start-at-task"),
        ("run -i hosts play.yml --ask-pass", "--connection-password-file"),
        ("run -i hosts play.yml --ask-become-pass", "--become-password-file"),
        ("run -i hosts play.yml --ask-vault-pass", "--vault-password-file"),
        ("run -i hosts play.yml --vault-id prod@prompt", "--vault-"),
        ("exec all -i hosts -m ping -K", "--become-password-file"),
        ("inventory -i hosts --list --ask-vault-pass", "--vault-password-file"),
        ("vault view sealed", "--vault-password-file"),
        ("vault encrypt hosts", "--vault-password-file"),
        ("vault rekey sealed --vault-password-file key", "--new-vault-password-file"),
        ("vault encrypt_string --prompt --vault-password-file key", "--stdin-name"),
        ("vault create new --vault-password-file key", "--skip-tty-check"),
    ] {
        unattended(&project, line).exits(1).says("terminal").says(answer);
    }
}

/// Ansible goes on too, and playbooks that run in its pipelines rely on that.
#[test]
fn a_pause_for_an_answer_warns_and_goes_on() {
    let project = play("\ntasks:\n- pause: {prompt: Sure?}");
    unattended(&project, "run -i hosts play.yml").succeeds().says("Not waiting for response");
}
