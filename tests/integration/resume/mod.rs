//! `refit resume`, after failures, signals and kills.

mod blocks;
mod changes;
mod commands;
mod edits;
mod failures;
mod flags;
mod fleet;
mod jobs;
mod kills;
mod record;
mod shield;
mod signals;
mod sources;
mod undoing;
mod values;

use std::fs::{self, File};
use std::process::{Child, Command};

use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::wait_until;

/// What the words in capitals stand for in a test's playbook.
const WORDS: [(&str, &str); 3] = [
    // Adds a line to the host's file of what ran.
    ("TRACE", "echo >>{{ inventory_hostname }}.ran"),
    // Fails on a host that has a file `HOST.broken`.
    ("SOUND", "test ! -e {{ inventory_hostname }}.broken"),
    // Waits for the file `go`, or for the test's end.
    ("WAIT", "touch started; until [ -e go -o ! -e started ]; do sleep 0.02; done"),
];

fn playbook(plays: &str) -> String {
    WORDS.iter().fold(textwrap::dedent(plays), |text, (word, meaning)| text.replace(word, meaning))
}

/// The local hosts `a` and `b`.
fn project(plays: &str) -> Project {
    let project = Project::new()
        .file("hosts", "a ansible_connection=local\nb ansible_connection=local\n")
        .file("ansible.cfg", "[defaults]\ngathering = explicit\n");
    project.write("play.yml", playbook(plays));
    project
}

/// The same, after a run in which `a` has failed. It is mended by now.
fn failed(project: Project) -> Project {
    project.write("a.broken", "");
    project.play(&[]).exits(2).says("To go on from here: refit resume 2");
    fs::remove_file(project.path("a.broken")).unwrap();
    project
}

fn resume(project: &Project, more: &[&str]) -> Output {
    project.refit(["resume", "last"].iter().chain(more))
}

/// What ran for a host, in order.
fn ran(project: &Project, host: &str) -> String {
    let lines = fs::read_to_string(project.path(&format!("{host}.ran"))).unwrap_or_default();
    lines.lines().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read(file);
    assert!(text.contains(old), "{old:?} is not in:\n{text}");
    project.write(file, text.replace(old, &playbook(new)));
}

/// A refit in the background, which prints into the file `printed`.
pub struct Running<'a> {
    project: &'a Project,
    child: Child,
}

impl<'a> Running<'a> {
    fn start(project: &'a Project, mut command: Command) -> Self {
        let printed = File::create(project.path("printed")).unwrap();
        command.stdout(printed.try_clone().unwrap()).stderr(printed);
        Self { project, child: command.spawn().unwrap() }
    }

    pub fn play(project: &'a Project) -> Self {
        // Tests that run under nohup would pass on its deafness to hangups.
        let mut command = project.program("env");
        command.arg("--default-signal=HUP").arg(&project.binary);
        command.args(["run", "-i", "hosts", "play.yml"]);
        Self::start(project, command)
    }

    fn resume(project: &'a Project) -> Self {
        Self::start(project, project.command(["resume", "last"]))
    }

    /// A play of one host, once that has reached its `WAIT`.
    fn waiting(project: &'a Project) -> Self {
        Self::play(project).until(|| project.path("started").exists())
    }

    #[track_caller]
    pub fn until(mut self, condition: impl Fn() -> bool) -> Self {
        wait_until("refit gets there", || condition() || self.has_ended());
        assert!(condition(), "{}", self.project.read("printed"));
        self
    }

    #[track_caller]
    pub fn until_it_says(self, text: &str) -> Self {
        let project = self.project;
        self.until(|| project.read("printed").contains(text))
    }

    fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn signal(self, signal: rustix::process::Signal) -> Self {
        let id = rustix::process::Pid::from_child(&self.child);
        rustix::process::kill_process(id, signal).unwrap();
        self
    }

    fn kill(mut self) -> Output {
        self.child.kill().unwrap();
        self.finish()
    }

    pub fn finish(mut self) -> Output {
        let code = self.child.wait().unwrap().code();
        Output { code, stdout: self.project.read("printed"), stderr: String::new() }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
