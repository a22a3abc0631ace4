//! Runs a package manager's commands without questions, and waits while another holds its lock.

use std::time::{Duration, Instant};

use refit_host::{Attributes, Command, ErrorKind};
use refit_module::{Context, Failure, Ran, Scratch};

use super::error::Fault;

const PAUSE: Duration = Duration::from_secs(1);
const NO_QUESTIONS: [(&str, &str); 2] =
    [("DEBIAN_FRONTEND", "noninteractive"), ("DEBIAN_PRIORITY", "critical")];

/// A caller's last change to each command. It is also given the lock's timeout.
pub type Prepare = fn(&Context<'_>, Duration, &mut Command) -> Result<(), Failure>;

/// The exit code of a command is for the caller to judge.
pub struct Runner<'a> {
    pub cx: &'a Context<'a>,
    pub(super) lock_timeout: Duration,
    pub(super) prepare: Prepare,
    /// A program, and options that all of its commands get.
    pub(super) options: (&'static str, Vec<String>),
}

impl<'a> Runner<'a> {
    pub fn new(cx: &'a Context<'a>, lock_timeout: Duration) -> Self {
        Self { cx, lock_timeout, prepare: |_, _, _| Ok(()), options: ("", Vec::new()) }
    }

    pub(super) fn run(&self, command: Command) -> Result<Ran, Failure> {
        self.when_unlocked(command, |command| self.cx.run(command))
    }

    /// For a command that only looks.
    pub(super) fn query(&self, command: Command) -> Result<Ran, Failure> {
        self.when_unlocked(command, |command| self.cx.query(command))
    }

    /// For a transaction, which no signal may cut off. The wait for the lock can still be ended.
    pub(super) fn run_shielded(&self, what: &str, command: Command) -> Result<Ran, Failure> {
        self.when_unlocked(command, |command| self.cx.shielded(what, || self.cx.run(command)))
    }

    fn when_unlocked(
        &self,
        mut command: Command,
        attempt: impl Fn(Command) -> Result<Ran, Failure>,
    ) -> Result<Ran, Failure> {
        let (program, options) = &self.options;
        if command.argv.first().is_some_and(|first| first == program) {
            command.argv.splice(1..1, options.iter().cloned());
        }
        command.env.extend(self.cx.system_command(&command.argv)?.env);
        command.env.extend(NO_QUESTIONS.map(|(name, value)| (name.into(), value.into())));
        (self.prepare)(self.cx, self.lock_timeout, &mut command)?;
        let began = Instant::now();
        loop {
            let ran = attempt(command.clone())?;
            let Some(Fault::LockHeld(holder)) = Fault::of(&ran) else { return Ok(ran) };
            if began.elapsed() >= self.lock_timeout {
                let seconds = self.lock_timeout.as_secs();
                let message = format!("the package lock was not free within {seconds} s: {holder}");
                return Err(Failure::new(message).with_all(ran.values()));
            }
            self.cx.progress(&format!("waiting for the package lock: {holder}"));
            self.cx.sleep(PAUSE)?;
        }
    }

    /// The text of one of the node's files, which is empty if there is none.
    pub(super) fn read(&self, path: &str) -> Result<String, Failure> {
        match self.cx.host()?.read(path) {
            Err(error) if error.kind() == Some(ErrorKind::NotFound) => Ok(String::new()),
            other => Ok(String::from_utf8_lossy(&other?).into_owned()),
        }
    }

    /// Gives the new file's path.
    pub(super) fn write(
        &self,
        folder: &Scratch,
        name: &str,
        text: &str,
    ) -> Result<String, Failure> {
        let path = format!("{}/{name}", folder.path);
        self.cx.host()?.write(&path, text.as_bytes(), Attributes::default())?;
        Ok(path)
    }
}

/// `line` is split at its spaces. Each of `more` is one argument.
pub fn command(line: &str, more: impl IntoIterator<Item = impl AsRef<str>>) -> Command {
    let more = more.into_iter().map(|word| word.as_ref().to_owned());
    Command::new(line.split(' ').map(str::to_owned).chain(more))
}

/// A temporary folder that others may enter, since apt downloads as an account of its own.
pub fn open_scratch(cx: &Context<'_>, parent: Option<String>) -> Result<Scratch, Failure> {
    let scratch = Scratch::new(cx, parent, true)?;
    cx.host()?.set_attributes(&scratch.path, Attributes::with_mode(0o755), false)?;
    Ok(scratch)
}
