use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{events, tasks};

#[test]
fn control_sequences_stay_text() {
    let project = tasks(
        r"
        - shell: printf '\033]0;title\007\033[2J\302\233x\n'; exit 1",
    );
    let output = project.play(&["--stream"]);
    output.exits(2).says(r"[node] \u001b]0;title\u0007\u001b[2J\u009bx");
    for output in [output, project.refit(["logs"])] {
        output.says("title").never_says("\x1b").never_says("\x07").never_says("\u{9b}");
    }
}

#[test]
fn the_json_format_prints_only_events() {
    let output = tasks("\n- command: echo hello").play(&["--format", "json", "--stream"]);
    let parse = |line| serde_json::from_str::<serde_json::Value>(line).expect("a JSON line");
    let events: Vec<_> = output.succeeds().stdout.lines().map(parse).collect();
    assert!(events.iter().any(|event| event["event"] == "output" && event["text"] == "hello"));
    assert_eq!(events.last().expect("an event")["event"], "run_finished");
}

#[test]
fn a_closed_pipe_does_not_stop_the_run() {
    let project = tasks("\n- shell: WAIT\n- debug: {msg: nobody reads this}");
    let mut command = project.command(["run", "-i", "hosts", "play.yml"]);
    let mut run = command.stdout(Stdio::piped()).spawn().expect("refit starts");
    drop(run.stdout.take());
    super::release(&project, run).succeeds();
    assert_eq!(events(&project, "host_finished").len(), 2);
}

#[test]
fn a_silent_task_has_a_heartbeat() {
    let project = tasks("\n- {name: Pull, shell: 'echo layer 3; WAIT', timeout: 300}");
    let mut command = project.command(["run", "-i", "hosts", "play.yml"]);
    let mut run = command.stdout(Stdio::piped()).spawn().expect("refit starts");
    let mut lines =
        BufReader::new(run.stdout.take().expect("a pipe")).lines().map_while(Result::ok);
    let beat = lines.find(|line| line.starts_with("still running")).expect("a heartbeat");
    assert!(beat.contains("[node] Pull (") && beat.ends_with(" of 5m00s): layer 3"), "{beat}");
    super::release(&project, run).succeeds();
}

#[test]
fn colour_is_used_only_when_asked_for() {
    let project = tasks("\n- debug:");
    project.play(&[]).succeeds().never_says("\x1b");
    project.env("ANSIBLE_FORCE_COLOR", "1").play(&[]).succeeds().says("\x1b[32mok: [node]");
}

/// The expected text is what ansible-playbook 2.18 prints for the same playbook.
#[test]
fn a_run_reads_as_in_ansible() {
    let project = crate::support::Project::local(include_str!("familiar.yml"));
    let output = project.play(&[]);
    let (shown, _) = output.succeeds().stdout.split_once("Run folder: ").expect("the last line");
    assert_eq!(shown, include_str!("familiar.txt"));
}

/// The expected text is what `ansible` 2.18 prints.
#[test]
fn exec_reads_as_the_ansible_command() {
    let project = tasks("");
    let cases: [(&[&str], &str); 6] = [
        (&["-a", "echo hi", "-t", "tree"], "node | CHANGED | rc=0 >>\nhi\n"),
        (&["-a", "echo hi", "-o"], "node | CHANGED | rc=0 | (stdout) hi\n"),
        (&["-a", "true", "-C"], "node | SKIPPED\n"),
        (&["-m", "debug"], "node | SUCCESS => {\n    \"msg\": \"Hello world!\"\n}\n"),
        (&["-m", "ping", "-o"], "node | SUCCESS => {\"changed\": false,\"ping\": \"pong\"}\n"),
        (
            &["-m", "fail", "-a", "msg=no", "-o"],
            "node | FAILED! => {\"changed\": false,\"msg\": \"no\"}\n",
        ),
    ];
    for (arguments, expected) in cases {
        let output = project.refit(["exec", "all", "-i", "hosts"].iter().chain(arguments));
        assert_eq!(output.stdout, expected, "{}", output.stderr);
    }
    assert!(project.read("tree/node").contains(r#""stdout": "hi""#));
}
