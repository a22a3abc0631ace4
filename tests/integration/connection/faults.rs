//! Something breaks while a command runs.

use std::fs;

use super::{WHO, finish_play, is_running, project, signal, start_play};
use crate::support::project::Output;
use crate::support::sshd::{Sshd, wait_until};

const SESSION: &str = "sshd: ops@notty";

/// It prints until it is told to go on, and a different amount each time, so a repeat or a gap shows.
const COUNTING: &str = r#"
    - shell: |
        echo once >>runs; touch started; n=0
        until [ -e go ]; do n=$((n + 1)); seq ${n}000 ${n}999; sleep 0.02; done | tee 'printed'
      register: counted
    - shell: cmp - printed
      args: {stdin: "{{ counted.stdout }}"}
"#;

fn interrupt(variables: &str, no_agent: &str, fault: impl Fn(&Sshd)) -> Output {
    let sshd = Sshd::start();
    let project = project(&sshd, "ops", variables, COUNTING).env("REFIT_NO_AGENT", no_agent);
    let refit = start_play(&project, &sshd);
    let printed = || fs::metadata(sshd.home("ops").join("printed")).map_or(0, |file| file.len());
    wait_until("the command prints", || printed() > 0);
    fault(&sshd);
    let before = printed();
    wait_until("the command prints more", || {
        printed() > before || !is_running(&sshd, "tee printed")
    });
    let output = finish_play(refit, &sshd);
    assert_eq!(sshd.exec("cat home/ops/runs"), "once\n");
    output
}

#[test]
fn a_cut_connection_reattaches_with_nothing_lost_or_doubled() {
    for no_agent in ["", "1"] {
        let cut_twice = |sshd: &Sshd| {
            for logins in [1, 2] {
                wait_until("refit is logged in", || {
                    sshd.logins() == logins && is_running(sshd, SESSION)
                });
                signal(sshd, "KILL", SESSION);
            }
        };
        interrupt("", no_agent, cut_twice).succeeds().says("logging in again");
    }
}

#[test]
fn a_silent_stall_ends_and_reattaches() {
    interrupt("ansible_ssh_extra_args='-o ServerAliveInterval=1'", "", |sshd| {
        signal(sshd, "STOP", SESSION)
    })
    .succeeds()
    .says("not responding");
}

#[test]
fn a_result_waits_on_the_node_while_sshd_is_down() {
    let restart = |sshd: &Sshd| {
        signal(sshd, "KILL", "[listener]");
        signal(sshd, "KILL", SESSION);
        sshd.exec("touch home/ops/go");
        wait_until("the agent has no more work", || !is_running(sshd, "refit/agent-"));
        assert!(sshd.listen());
    };
    interrupt("", "", restart).succeeds();
}

#[test]
fn a_host_that_stays_away_is_unreachable() {
    let vanish = |sshd: &Sshd| {
        signal(sshd, "KILL", "[listener]");
        signal(sshd, "KILL", SESSION);
    };
    interrupt("ansible_ssh_timeout=2", "", vanish)
        .exits(4)
        .says("lost during the task")
        .says("1999");
}

#[test]
fn a_killed_agent_leaves_an_unknown_outcome_and_no_second_run() {
    interrupt("", "", |sshd| signal(sshd, "KILL", "refit/agent-"))
        .exits(2)
        .says("the outcome is unknown");
}

#[test]
fn a_killed_refit_leaves_the_command_to_finish_and_nothing_else() {
    let sshd = Sshd::start();
    let tasks = "- ping:\n  become: true\n- shell: touch started; until [ -e go ]; do sleep 0.1; done; seq 9 && touch ended\n";
    let project = project(&sshd, "ops", "", tasks);
    let mut refit = start_play(&project, &sshd);
    refit.kill().unwrap();
    wait_until("ssh logs out", || !is_running(&sshd, "sshd: ops"));
    assert_eq!(finish_play(refit, &sshd).code, None);
    wait_until("the command ends", || sshd.home("ops").join("ended").exists());
    wait_until("the agents exit", || !is_running(&sshd, "refit/agent-"));
    // Its result, and the session's witness.
    assert_eq!(sshd.exec("find home/ops/.cache/refit/spool -type f -perm 600 | wc -l"), "2\n");
}

#[test]
fn garbage_from_a_node_fails_only_that_host() {
    let sshd = Sshd::with_config(concat!(
        "Match User app\n",
        r#"ForceCommand m=${SSH_ORIGINAL_COMMAND#echo }; m=${m%%:*}; echo $m:login; echo $m:agent 1; yes"#,
        "\nMatch all"
    ));
    let project = project(&sshd, "ops", "", WHO);
    project.write("hosts", format!("{}garbled {}\n", project.read("hosts"), sshd.host_vars("app")));
    project
        .play(&[])
        .exits(2)
        .says("makes no sense")
        .recap("garbled", "failed=1")
        .recap("node", "ok=2");
}

#[test]
fn a_full_disk_on_the_node_fails_the_write_and_keeps_the_old_file() {
    let tasks = "- copy: {content: \"{{ 'x' * 200000 }}\", dest: /run/small/file}\n";
    for no_agent in ["", "1"] {
        let sshd = Sshd::start();
        sshd.exec("mkdir /run/small; mount -t tmpfs -o size=64k tmpfs /run/small; echo old >/run/small/file");
        let project = project(&sshd, "root", "", tasks).env("REFIT_NO_AGENT", no_agent);
        project.play(&[]).exits(2).says("No space left on device");
        assert_eq!(sshd.exec("cd /run/small; ls -A; cat file"), "file\nold\n");
    }
}
