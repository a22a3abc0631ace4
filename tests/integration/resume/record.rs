//! The folder of a resumed run, and what a power cut leaves of one.

use std::fs::{self, OpenOptions};
use std::io::Write;

use serde_json::Value;

use super::{Running, failed, project, ran, resume};
use crate::support::Project;

const PLAY: &str = "
    - hosts: a
      tasks:
        - {name: First, shell: 'TRACE first; echo said first'}
        - {name: Second, shell: 'echo said second; SOUND'}
        - {name: Third, shell: 'TRACE third; echo said third; WAIT'}
";

fn outcomes(project: &Project) -> Vec<Value> {
    let runs: Value =
        serde_json::from_str(&project.refit(["runs", "--format", "json"]).stdout).unwrap();
    runs["runs"].as_array().unwrap().iter().map(|run| run["outcome"].clone()).collect()
}

#[test]
fn a_resumed_run_is_one_run_to_every_reader() {
    let project = failed(project(PLAY));
    assert_eq!(outcomes(&project), ["failed"]);
    let running = Running::resume(&project).until(|| project.path("started").exists());
    assert_eq!(outcomes(&project), ["running"]);
    running.kill();
    assert_eq!(outcomes(&project), ["interrupted"]);
    project.write("go", "");
    resume(&project, &["--junit", "junit.xml"]).succeeds().says("Results that are kept: 2");
    assert_eq!(outcomes(&project), ["ok"]);

    let logs = project.refit(["logs"]);
    logs.succeeds()
        .says("First (task 1) <==")
        .says("Second (task 2) <==")
        .says("Second (task 2, resumed)");
    logs.says("said third").never_says("First (task 1, resumed)");
    assert!(
        project.read("junit.xml").contains(r#"tests="3" skipped="0" failures="0" errors="0""#),
        "{}",
        project.read("junit.xml")
    );

    project.refit(["report", "last", "-o", "report.html"]).succeeds();
    let page = project.read("report.html");
    assert_eq!(page.matches(r#""superseded":true"#).count(), 2, "the failure, and the killed task");
    assert!(!page.contains("The play stopped"));
}

#[test]
fn a_power_cut_may_tear_every_file() {
    let project = failed(project(PLAY));
    Running::resume(&project).until(|| project.path("started").exists()).kill();
    let run = project.last_run();
    let append = |name, bytes: &[u8]| {
        OpenOptions::new().append(true).open(run.join(name)).unwrap().write_all(bytes).unwrap();
    };
    append("journal", &[0; 700]);
    append("events.jsonl", b"{\"version\":1,\"ru\0\0\0\0\0\0");
    fs::remove_dir_all(run.join("logs")).unwrap();
    project.write("go", "");
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "first third");
    project.refit(["logs"]).succeeds().says("said third");
}

/// A power cut loses what was not synced, so that must never be the only trace of a change.
#[test]
fn the_journal_is_on_the_disk_before_each_change_and_not_otherwise() {
    let play = "
        - hosts: a
          tasks:
            - {stat: {path: /}, loop: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
            - command: /bin/echo first-change
            - copy: {content: second-change, dest: made}
    ";
    let project = project(play);
    let mut command = project.program("strace");
    command.args(["-f", "-y", "-s", "999", "-e", "trace=write,fdatasync", "-o", "calls"]);
    command.args([env!("CARGO_BIN_EXE_refit"), "run", "-i", "hosts", "play.yml"]);
    assert!(command.output().expect("strace, from Debian's package `strace`").status.success());

    let calls = project.read("calls");
    let calls: Vec<_> = calls.lines().collect();
    let is_sync = |call: &&str| call.contains("fdatasync(") && call.contains("/journal>");
    for change in ["first-change", "second-change"] {
        let sent = calls.iter().position(|call| call.contains("<pipe:") && call.contains(change));
        let before = calls[..sent.unwrap()].iter().rfind(|call| call.contains("/journal>"));
        assert!(before.is_some_and(is_sync), "{change} follows {before:?}");
    }
    assert_eq!(calls.into_iter().filter(is_sync).count(), 3, "one a change, and one at the end");
}

#[test]
fn a_journal_that_cannot_be_used_is_refused_by_cause() {
    let project = failed(project(PLAY));
    let path = project.last_run().join("journal");
    let mut damaged = fs::read(&path).unwrap();
    damaged[200] ^= 1;
    for (content, cause) in [
        (&damaged[..], "the journal is damaged at byte"),
        (&b"refit journal 1\nolder"[..], "kept too little to resume from"),
        (&[][..], "it has no journal to go on from"),
    ] {
        fs::write(&path, content).unwrap();
        resume(&project, &[]).exits(1).says(cause);
        assert_eq!(fs::read(&path).unwrap(), content);
    }
    assert_eq!(ran(&project, "a"), "first");
}
