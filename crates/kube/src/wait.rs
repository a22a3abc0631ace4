//! Polls until a condition holds, and reports meanwhile what is still missing.

use std::time::{Duration, Instant};

use super::cause::{self, Clue, Paced};
use super::error::at_most;
use super::{KubeError, Timeout};

const INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);
const REMINDER: Duration = Duration::from_secs(30);
const MOST_SHOWN: usize = 8;

/// Receives the progress of a long operation, and can cancel it.
pub trait Observer {
    /// A remark, which is worth a line of its own.
    fn say(&self, line: &str);

    /// What is being waited for now, or that nothing is any more.
    fn status(&self, line: Option<&str>) {
        line.into_iter().for_each(|line| self.say(line));
    }

    /// Fails if the operation is no longer wanted.
    fn sleep(&self, duration: Duration) -> Result<(), KubeError>;
}

pub struct Unobserved;

impl Observer for Unobserved {
    fn say(&self, _: &str) {}

    fn sleep(&self, duration: Duration) -> Result<(), KubeError> {
        std::thread::sleep(duration);
        Ok(())
    }
}

pub struct Wait<'a> {
    observer: &'a dyn Observer,
    what: String,
    timeout: Duration,
    steady: Duration,
    explain: Option<&'a dyn Fn() -> Vec<Clue>>,
}

impl<'a> Wait<'a> {
    pub fn new(observer: &'a dyn Observer, what: impl Into<String>, timeout: Duration) -> Self {
        Self { observer, what: what.into(), timeout, steady: Duration::ZERO, explain: None }
    }

    /// Has `explain` look for the reason now and then while something is missing, and at the timeout.
    pub fn explained_by(self, explain: &'a dyn Fn() -> Vec<Clue>) -> Self {
        Self { explain: Some(explain), ..self }
    }

    /// Requires the condition to hold this long without a break. That time is added to the timeout.
    pub fn steady_for(self, steady: Duration) -> Self {
        Self { steady, timeout: self.timeout + steady, ..self }
    }

    /// Calls `look` until it lists nothing as missing, and fails if time runs out first.
    pub fn until(
        self,
        mut look: impl FnMut() -> Result<Vec<String>, KubeError>,
    ) -> Result<(), KubeError> {
        Ok(self.try_until(&mut look)??)
    }

    /// As `until`, but returns this wait's own timeout apart from the errors of `look`. Those can
    /// be timeouts too, because each API call waits for the server.
    pub fn try_until(
        self,
        look: &mut dyn FnMut() -> Result<Vec<String>, KubeError>,
    ) -> Result<Result<(), Timeout>, KubeError> {
        let began = Instant::now();
        let mut calm_since = None;
        let mut reasons = Paced::new(self.explain);
        let mut said = (String::new(), began);
        loop {
            let looked = Instant::now();
            let missing = look()?;
            let line = if missing.is_empty() {
                if calm_since.get_or_insert(looked).elapsed() >= self.steady {
                    if !said.0.is_empty() {
                        self.observer.status(None);
                    }
                    return Ok(Ok(()));
                }
                format!("waiting for {} to stay so for {} s", self.what, self.steady.as_secs())
            } else if began.elapsed() >= self.timeout {
                let seconds = began.elapsed().as_secs();
                let clues = reasons.conclude(&missing);
                return Ok(Err(Timeout { what: self.what, seconds, missing, clues }));
            } else {
                calm_since = None;
                let reason =
                    cause::best(reasons.clues(&missing)).map(|clue| format!("{}; ", clue.text));
                format!(
                    "waiting for {}: {}{}",
                    self.what,
                    reason.unwrap_or_default(),
                    at_most(MOST_SHOWN, &missing).join("; ")
                )
            };
            if line != said.0 || said.1.elapsed() >= REMINDER {
                self.observer.status(Some(&line));
                said = (line, Instant::now());
            }
            // A large cluster is slow to list, and is asked less often.
            self.observer.sleep(looked.elapsed().clamp(INTERVAL, LONGEST_INTERVAL))?;
        }
    }
}
