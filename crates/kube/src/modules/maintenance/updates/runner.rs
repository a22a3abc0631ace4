//! Running a package manager's commands, one at a time on a node.

use std::time::Duration;

use refit_builtin::packages::when_unlocked;
use refit_host::{Attributes, ErrorKind};
use refit_module::{Arguments, Context, Failure, Ran, Scratch};

use crate::Wait;
use crate::modules::binaries::LeftOut;

/// An install outlives a killed run. The managers' own locks do not cover all of it, and a
/// simulation ignores them.
const LOCK: &str = "/run/refit-patch.lock";

pub struct Runner<'a> {
    pub cx: &'a Context<'a>,
    lock_timeout: Duration,
    /// A program, and what keeps it from a repository.
    left_out: Option<(&'static str, LeftOut)>,
}

impl<'a> Runner<'a> {
    pub fn new(cx: &'a Context<'a>, lock_timeout: Duration) -> Self {
        Self { cx, lock_timeout, left_out: None }
    }

    pub fn leaving_out(self, program: &'static str, left_out: LeftOut) -> Self {
        Self { left_out: Some((program, left_out)), ..self }
    }

    /// Waits for a bounded time while a lock is held. The exit code is the caller's to judge.
    pub fn run(&self, arguments: Arguments, env: &[(&str, &str)]) -> Result<Ran, Failure> {
        Wait::new(self.cx, "the package lock", self.lock_timeout).until(|| {
            let is_held = self
                .cx
                .probe(["flock", "--nonblock", LOCK, "true"])
                .is_ok_and(|ran| ran.exit.code == Some(1));
            Ok(Vec::from_iter(is_held.then(|| format!("an earlier run's command holds {LOCK}"))))
        })?;
        let mut arguments = Vec::from_iter(arguments);
        if let Some((program, left_out)) = &self.left_out
            && arguments.first().is_some_and(|first| first == program)
        {
            arguments.splice(1..1, left_out.options.iter().cloned());
        }
        // Without --close, a daemon that a package starts would keep the lock.
        let locked = Arguments::of("flock").words(["--close", LOCK]).words(arguments);
        let mut command = self.cx.system_command(locked)?;
        command.env.extend(env.iter().map(|&(name, value)| (name.into(), value.into())));
        when_unlocked(self.cx, self.lock_timeout, || self.cx.run(command.clone()))
    }

    /// The text of one of the node's files, which is empty if there is none.
    pub fn read(&self, path: &str) -> Result<String, Failure> {
        match self.cx.host()?.read(path) {
            Err(error) if error.kind() == Some(ErrorKind::NotFound) => Ok(String::new()),
            other => Ok(String::from_utf8_lossy(&other?).into_owned()),
        }
    }

    /// Gives the new file's path.
    pub fn write(&self, folder: &Scratch, name: &str, text: &str) -> Result<String, Failure> {
        let path = format!("{}/{name}", folder.path);
        self.cx.host()?.write(&path, text.as_bytes(), Attributes::default())?;
        Ok(path)
    }
}

/// The managers give the cause first and a summary last, so the message has more than a line.
pub fn failure(what: &str, ran: &Ran) -> Failure {
    const MOST_LINES: usize = 12;
    let output = if ran.stderr.trim().is_empty() { &ran.stdout } else { &ran.stderr };
    let lines: Vec<_> = output.trim().lines().collect();
    let end = lines[lines.len().saturating_sub(MOST_LINES)..].join("\n");
    Failure::new(format!("{what} failed with exit code {}: {end}", ran.exit.rc()))
        .with_all(ran.values())
}

/// All of the output whose end is in the message of a [`failure`].
pub fn whole_complaint(failure: &Failure) -> &str {
    (["stderr", "stdout"].into_iter())
        .filter_map(|stream| failure.values.get(stream)?.as_str())
        .find(|text| !text.trim().is_empty())
        .unwrap_or_default()
}

/// What the command printed, if it succeeded.
pub fn checked(what: &str, ran: Ran) -> Result<String, Failure> {
    if ran.exit.success() { Ok(ran.stdout) } else { Err(failure(what, &ran)) }
}
