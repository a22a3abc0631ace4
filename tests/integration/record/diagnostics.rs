//! `REFIT_LOG`.

use super::{assert_not_kept, events, tasks};
use crate::support::sshd::Sshd;

#[test]
fn they_are_chosen_by_part_and_masked() {
    let sshd = Sshd::start();
    let variables = "api_token=sesame-42 ansible_ssh_extra_args='-o SetEnv=A=sesame-42'";
    let project =
        tasks("\n- ping:").file("hosts", &format!("node {} {variables}\n", sshd.host_vars("ops")));
    assert_eq!(project.play(&[]).succeeds().stderr, "");

    let project = project.env("REFIT_LOG", "refit::host=debug");
    let output = project.play(&[]);
    output.succeeds().never_says("sesame-42").never_says("refit::engine");
    assert!(output.stderr.contains("debug refit::host::ssh: ssh "), "{}", output.stderr);
    assert!(output.stderr.contains("SetEnv=A=********"), "{}", output.stderr);
    assert_eq!(events(&project, "trace")[0]["level"], "debug");
    assert_not_kept(&project, "sesame-42");
}

#[test]
fn a_command_without_a_run_has_them_too_and_a_faulty_filter_is_refused() {
    let list = ["inventory", "-i", "hosts", "--list"];
    tasks("")
        .env("REFIT_LOG", "info")
        .refit(list)
        .succeeds()
        .says("info refit::inventory: 1 hosts");
    tasks("").env("REFIT_LOG", "refit=loud").refit(list).exits(1).says("REFIT_LOG: ");
}
