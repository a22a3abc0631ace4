//! The folder of a resumed run, and what a power cut leaves of one.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use serde_json::Value;

use super::{Running, failed, project, ran, resume};
use crate::record::browser::rendered;
use crate::support::Project;
use crate::support::project::files_below;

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
    append("events.jsonl", b"{\"version\":1,\"ru\0\0\0\0\0\0}\n{\"ver");
    fs::remove_dir_all(run.join("logs")).unwrap();
    assert_eq!(outcomes(&project), ["interrupted"]);
    project.refit(["logs"]).succeeds().says("Third (task 3, resumed)").says("cannot read");
    project.refit(["report"]).succeeds();
    project.write("go", "");
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "first third");
    project.refit(["logs"]).succeeds().says("said third");
}

/// Runs the play under strace, and gives each write and sync that it made.
fn calls(project: &Project, options: &[&str]) -> String {
    let mut command = project.program("strace");
    command.args(["-f", "-y", "-s", "999", "-e", "trace=write,fdatasync", "-o", "calls"]);
    command.args(options).args([env!("CARGO_BIN_EXE_refit"), "run", "-i", "hosts", "play.yml"]);
    command.output().expect("strace, from Debian's package `strace`");
    project.read("calls")
}

fn is_sync(call: &&str) -> bool {
    call.contains("fdatasync(") && call.contains("/journal>")
}

/// Just before a sync, a power cut loses the most: all events, and all notes since the last sync.
#[test]
fn a_power_cut_before_any_sync_repeats_nothing() {
    let play = "
        - hosts: a
          tasks:
            - {shell: 'TRACE {{ item }}; echo {{ item }}', loop: [one, two], register: both}
            - {copy: {content: x, dest: made}, notify: later}
            - shell: TRACE {{ both.results[1].stdout }}-again
          handlers: [{name: later, shell: 'TRACE handler'}]
    ";
    for nth in 2..=6 {
        let project = project(play);
        let calls = calls(&project, &["-e", &format!("inject=fdatasync:signal=KILL:when={nth}")]);
        let calls: Vec<_> = calls.lines().filter(|call| call.contains("/journal>")).collect();
        let stretches: Vec<_> = calls.split(is_sync).collect();
        assert_eq!(stretches.len(), nth + 1, "{calls:?}");
        let size = |call: &&str| -> u64 {
            let (_, end) = call.rsplit_once(", ").unwrap();
            end.split([')', ' ']).next().unwrap().parse().unwrap()
        };
        let synced = stretches[..nth - 1].iter().copied().flatten().map(size).sum();
        for (name, length) in [("journal", synced), ("events.jsonl", 0)] {
            let file = OpenOptions::new().write(true).open(project.last_run().join(name));
            file.unwrap().set_len(length).unwrap();
        }
        resume(&project, &[]).succeeds().recap("a", "ok=4 changed=4");
        assert_eq!(ran(&project, "a"), "one two two-again handler", "at sync {nth}");
    }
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
    let calls = calls(&project(play), &[]);
    let calls: Vec<_> = calls.lines().collect();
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
        (&b"refit journal 3\nlater"[..], "not a journal that this version of refit can read"),
        (&[][..], "it has no journal to go on from"),
    ] {
        fs::write(&path, content).unwrap();
        resume(&project, &[]).exits(1).says(cause);
        assert_eq!(fs::read(&path).unwrap(), content);
    }
    assert_eq!(ran(&project, "a"), "first");
}

/// A project that has a copy of a folder of the tests, as `copy`.
pub fn with_copy(folder: &str, copy: &str) -> Project {
    let (project, tests) = (Project::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    let folder = tests.join("integration").join(folder);
    for file in files_below(&folder) {
        let name = Path::new(copy).join(file.strip_prefix(&folder).unwrap());
        project.write(name.to_str().unwrap(), fs::read(&file).unwrap());
    }
    project
}

/// It was postponed, was resumed and failed. Its events must open for ever, and its journal until
/// the journal's format has another number. So never write it anew.
#[test]
fn the_kept_run_opens_and_goes_on() {
    let project = with_copy("resume/kept", "")
        .env("REFIT_JOURNAL_KEY", "the-key-of-the-kept-run-is-no-secret");
    project.refit(["logs", "run", "--failed"]).succeeds().says("[b] Install").says("two is in");
    project.refit(["report", "run"]).succeeds();
    let page = rendered(&project, &project.path("run/report.html"), "");
    assert!(page.contains("Install on b") && page.contains("resumed once"), "{page}");

    let output = project.refit(["resume", "run", "-v"]);
    output.succeeds().recap("a", "ok=5").recap("b", "ok=5 failed=0").never_says("sesame");
    assert_eq!(ran(&project, "a"), "");
    assert_eq!(ran(&project, "b"), "two fetched-42-sesame 0.5 2026-01-02 restart");
}

/// Its journal, of format 2, has every kind of `meta`, include and effect. A task whose stored
/// identity no longer matched would be evaluated again, and its `when` would then leave a trace. Never
/// write it anew.
#[test]
fn a_kept_journal_gives_the_same_identities_and_effects() {
    let project = with_copy("resume/kept-actions", "")
        .env("REFIT_JOURNAL_KEY", "the-key-of-the-kept-run-is-no-secret")
        .env("ANSIBLE_SHOW_CUSTOM_STATS", "true")
        .file("healthy", "");
    let output = project.refit(["resume", "run"]);
    output.succeeds().says(r#""rounds": 3"#);
    assert_eq!(ran(&project, "a"), "blue blue from-file root db1 5432 a a in-role in-file");
}

#[test]
fn the_report_leaves_out_the_week_that_a_run_waited() {
    let line = |time, rest| format!(r#"{{"version":1,"run":"r","time":"2026-01-{time}Z",{rest}}}"#);
    let events = [
        line("03T05:58:00", r#""event":"run_started","refit":"0","playbooks":["p"],"check":false"#),
        line("03T06:01:00", r#""event":"run_finished","exit_code":12"#),
        line("10T02:00:00", r#""event":"note","verbosity":1,"message":"loading""#),
        line("10T02:00:01", r#""event":"run_resumed","refit":"0","restored":0"#),
        line("10T02:01:31", r#""event":"run_finished","exit_code":0"#),
    ];
    let project = Project::new().file("run/events.jsonl", &(events.join("\n") + "\n"));
    project.refit(["report", "run"]).succeeds();
    let page = rendered(&project, &project.path("run/report.html"), "");
    assert!(page.contains("UTC · 4m30s · "), "{page}");
}
