//! Logins, become, the agent and the shell fallback, against a real sshd and real containers.

mod accounts;
mod agent;
mod containers;
mod escalation;
mod faults;
mod interface;
mod jobs;
mod login;
mod output;
mod staging;
mod stalls;
mod strain;
mod timeouts;

use std::fs;
use std::process::{Child, Stdio};

use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::{PASSWORD, Sshd, wait_until};

const WHO: &str = r#"
    - command: id -un
      register: who
    - debug: {msg: "ran as {{ who.stdout }}"}
"#;

/// A play of `tasks` for the host `node`, which logs in as `account` and has further `variables`.
fn project(sshd: &Sshd, account: &str, variables: &str, tasks: &str) -> Project {
    let project =
        Project::new().file("hosts", &format!("node {} {variables}\n", sshd.host_vars(account)));
    let tasks = textwrap::indent(&textwrap::dedent(tasks), "  ");
    project.write("play.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}"));
    project.write("group_vars/all.json", serde_json::json!({ "known": PASSWORD }).to_string());
    project
}

/// Checks a play as `ops` through the agent, and on another node through the shell fallback.
fn both_ways(tasks: &str, check: impl Fn(&Sshd, &Project)) {
    for no_agent in ["", "1"] {
        let sshd = Sshd::start();
        check(&sshd, &project(&sshd, "ops", "", tasks).env("REFIT_NO_AGENT", no_agent));
    }
}

/// Starts the play, and returns once it has made the file `started` in the home of `ops`.
fn start_play(project: &Project, sshd: &Sshd) -> Child {
    let mut command = project.command(["run", "-i", "hosts", "play.yml", "-v"]);
    let mut refit = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let has_started = || sshd.home("ops").join("started").exists();
    wait_until("the command runs", || has_started() || refit.try_wait().unwrap().is_some());
    assert!(has_started(), "{}", Output::from(refit.wait_with_output().unwrap()).text());
    refit
}

/// Makes the file `go` in the home of `ops`, and waits for the play's end.
fn finish_play(refit: Child, sshd: &Sshd) -> Output {
    fs::write(sshd.home("ops").join("go"), "").unwrap();
    refit.wait_with_output().unwrap().into()
}

fn is_running(sshd: &Sshd, text: &str) -> bool {
    sshd.processes().iter().any(|process| process.contains(text))
}

/// Signals the node's processes whose command line holds `text`.
pub fn signal(sshd: &Sshd, name: &str, text: &str) {
    let processes = sshd.processes();
    let ids: Vec<_> = processes
        .iter()
        .filter(|process| process.contains(text))
        .filter_map(|process| process.split(' ').next())
        .collect();
    assert!(!ids.is_empty(), "no {text} among {processes:#?}");
    sshd.exec(&format!("kill -{name} {} || true", ids.join(" ")));
}

fn run_folder_holds(project: &Project, text: &str) -> bool {
    project.run_files().iter().any(|(_, content)| String::from_utf8_lossy(content).contains(text))
}

/// Leaves the node no folder that allows execution, so that it gets the shell fallback. Of the
/// machine's `/tmp`, it then sees only its own folder.
fn forbid_execution(sshd: &Sshd) {
    sshd.exec(
        "set -e; node=$PWD; mount -t tmpfs -o noexec tmpfs /tmp; mkdir $node; mount --no-canonicalize --bind . $node
         for folder in $node /var/tmp /dev/shm; do mount -o remount,bind,noexec $folder; done",
    );
}
