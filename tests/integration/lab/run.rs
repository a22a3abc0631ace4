//! Runs of `refit` on the lab's jump host.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::harness::Lab;

const LONGEST_RUN: Duration = Duration::from_mins(40);

/// A run of refit, which is killed when dropped.
pub struct Run<'lab> {
    lab: &'lab Lab,
    /// `lab exec` becomes its command, so this is refit itself.
    process: Child,
    console: PathBuf,
}

impl Lab {
    pub fn start(&self, playbook: &str, arguments: &[&str]) -> Run<'_> {
        self.start_refit(&["run", playbook], arguments)
    }

    pub fn start_refit(&self, command: &[&str], arguments: &[&str]) -> Run<'_> {
        let mut refit = self.command(&["exec"]);
        refit.arg(&self.binary).args(command).args(["-i", "inventory/lab"]).args(arguments);
        self.spawn(&command.join("-").replace('/', "-"), refit)
    }

    /// Gives a line to a shell on the jump host, as an operator would.
    pub fn paste(&self, line: &str) -> Run<'_> {
        self.spawn("pasted", self.command(&["exec", "bash", "-c", line]))
    }

    fn spawn(&self, name: &str, mut command: Command) -> Run<'_> {
        let earlier = fs::read_dir(&self.folder).expect("list the scenario's folder").count();
        let console = self.folder.join(format!("{earlier}-{name}.log"));
        let file = fs::File::create(&console).expect("make the console log");
        let process = command
            .stderr(file.try_clone().expect("share the console log"))
            .stdout(file)
            .spawn()
            .expect("start refit");
        Run { lab: self, process, console }
    }

    pub fn upgrade(&self, version: &str, arguments: &[&str]) -> Run<'_> {
        let version = format!("kubernetes_version={version}");
        self.start("upgrade_cluster", &[&["-e", &version], arguments].concat())
    }
}

impl Run<'_> {
    /// Waits for the run to succeed, and gives what it printed.
    pub fn succeeds(self) -> String {
        self.ends(true)
    }

    /// Waits for the run to fail, and gives what it printed.
    pub fn fails(self) -> String {
        self.ends(false)
    }

    /// Waits until this `lab` command succeeds, while the run goes on.
    pub fn reaches(&mut self, condition: &[&str]) {
        self.wait_until(|run| {
            assert!(!run.has_ended(), "refit ended before {condition:?}:\n{}", run.printed());
            run.lab.try_call(condition).is_ok()
        });
    }

    /// Gives what the run has printed.
    pub fn kill(mut self) -> String {
        assert!(!self.has_ended(), "refit ended before it was killed:\n{}", self.printed());
        self.printed()
    }

    /// Returns as soon as the run has printed one of these, or has ended.
    pub fn prints_any(&mut self, phrases: &[String]) {
        self.poll(Duration::from_millis(50), |run| {
            let printed = run.printed();
            run.has_ended() || phrases.iter().any(|phrase| printed.contains(phrase))
        });
    }

    /// Sends refit the signal with this name, such as `INT`, unless it has ended.
    pub fn signal(&mut self, name: &str) {
        if !self.has_ended() {
            self.lab.shell(&format!("kill -{name} {}", self.process.id()));
        }
    }

    /// Waits for the run to end in any way, and gives what it printed.
    pub fn finish(mut self) -> (ExitStatus, String) {
        self.wait_until(Self::has_ended);
        (self.process.wait().expect("wait for refit"), self.printed())
    }

    fn ends(self, success: bool) -> String {
        let (status, printed) = self.finish();
        assert_eq!(status.success(), success, "refit ended with {status}:\n{printed}");
        printed
    }

    pub fn wait_until(&mut self, condition: impl FnMut(&mut Self) -> bool) {
        self.poll(Duration::from_secs(1), condition);
    }

    fn poll(&mut self, pause: Duration, mut condition: impl FnMut(&mut Self) -> bool) {
        let began = Instant::now();
        while !condition(self) {
            assert!(began.elapsed() < LONGEST_RUN, "refit seems stuck:\n{}", self.printed());
            sleep(pause);
        }
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.try_wait().expect("poll refit").is_some()
    }

    pub fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.console).expect("read the console log")).into()
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.process.kill().and_then(|()| self.process.wait()) {
            eprintln!("could not end refit: {error}");
        }
    }
}

/// What a run printed after its recap.
#[track_caller]
pub fn conclusion_of(printed: &str) -> &str {
    let (_, end) = printed.rsplit_once("\nRun folder: ").expect(printed);
    end.split_once('\n').expect(printed).1
}

/// The five lines in which an operator must find the cause, unwrapped.
pub fn first_lines(text: &str) -> String {
    let words = text.trim_start().lines().take(5).flat_map(str::split_whitespace);
    words.collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_mentions(printed: &str, phrases: &[&str]) {
    // A conclusion is wrapped, and has columns.
    let unwrapped = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        let is_said = printed.contains(phrase) || unwrapped.contains(phrase);
        assert!(is_said, "{phrase:?} is not in:\n{printed}");
    }
}

/// `printed` is all that a pipe got for one hop of three nodes.
#[track_caller]
pub fn assert_brief(printed: &str) {
    let lines = printed.lines().count();
    assert!(lines < 150, "a hop of three nodes printed {lines} lines:\n{printed}");
}
