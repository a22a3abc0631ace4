//! Following the advice at the end of a run.

use std::process::Command;

use super::Project;
use super::project::Output;

impl Project {
    pub fn shell(&self, line: &str) -> Command {
        let mut shell = self.program("sh");
        shell.args(["-c", line]);
        shell
    }

    /// Runs a line as a user does who pastes it.
    pub fn paste(&self, line: &str) -> Output {
        self.shell(line).output().expect("a shell").into()
    }
}

impl Output {
    /// The last line of a run, or what `refit cluster status` has after `Next:`.
    pub fn next_command(&self) -> &str {
        let of_status = self.stdout.lines().find_map(|line| line.strip_prefix("Next:"));
        of_status.or_else(|| self.stdout.lines().last()).unwrap_or_default().trim()
    }

    /// The command in the conclusion that has these words.
    #[track_caller]
    pub fn command_with(&self, words: &str) -> &str {
        let found =
            self.stdout.lines().rfind(|line| line.starts_with("    ") && line.contains(words));
        found.unwrap_or_else(|| panic!("no command has {words:?}:\n{}", self.stdout)).trim()
    }

    /// Like [`Self::says`], but only of the conclusion.
    #[track_caller]
    pub fn concludes(&self, text: &str) -> &Self {
        assert!(self.conclusion().contains(text), "{text:?} does not end:\n{}", self.text());
        self
    }
}
