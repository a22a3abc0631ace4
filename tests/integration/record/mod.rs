//! What a run shows and keeps.

mod board;
pub mod browser;
mod console;
mod diagnostics;
mod folder;
mod history;
mod live;
mod masking;

use std::fs;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::Project;
use crate::support::project::{Output, files_below};
use crate::support::sshd::wait_until;

/// Shell that waits until the test creates the file `go`, or is gone.
const WAIT: &str = "while [ -e play.yml ] && [ ! -e go ]; do sleep 0.02; done";

/// A project whose one play runs these tasks on this machine.
fn tasks(tasks: &str) -> Project {
    let tasks = textwrap::indent(&textwrap::dedent(&tasks.replace("WAIT", WAIT)), "  ");
    Project::local(&format!("- hosts: all\n  gather_facts: false\n  tasks:{tasks}"))
}

fn events(project: &Project, kind: &str) -> Vec<Value> {
    let text = fs::read_to_string(project.last_run().join("events.jsonl")).expect("events");
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).expect("a JSON line"));
    lines.filter(|event| event["event"] == kind).collect()
}

/// The names and contents of all logs so far.
fn logs(project: &Project) -> String {
    // Beside the runs, a starting refit makes and renames a folder.
    let runs = project.state().join("runs");
    let files = if runs.exists() { files_below(&runs) } else { Vec::new() };
    let logs = files.iter().filter(|path| path.parent().is_some_and(|it| it.ends_with("logs")));
    let text = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    logs.flat_map(|path| [format!("{}\n", path.display()), text(path)]).collect()
}

#[track_caller]
fn assert_not_kept(project: &Project, secret: &str) {
    for (path, bytes) in project.run_files() {
        let text = format!("{}\n{}", path.display(), String::from_utf8_lossy(&bytes));
        assert!(!text.contains(secret), "{secret:?} is in {text}");
    }
}

/// Starts the play, and returns once a log holds `text`.
fn start_until_logged(project: &Project, text: &str) -> Child {
    let mut command = project.command(["run", "-i", "hosts", "play.yml"]);
    let run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("refit starts");
    wait_until(text, || logs(project).contains(text));
    run
}

/// Ends every [`WAIT`], and waits for the process.
fn release(project: &Project, process: Child) -> Output {
    project.write("go", "");
    process.wait_with_output().expect("refit ends").into()
}
