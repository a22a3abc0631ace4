//! One step of a Plan on one node: run at most once, whatever becomes of refit or of the node.

mod compose;
mod last_job;
mod script;

use std::time::{Duration, Instant};

pub use compose::{Image, Job};
pub use last_job::Verdict;
use last_job::{LastJob, Running};
use script::Script;

use refit_host::Command;

use super::Resolved;
use crate::maintenance::boot;
use crate::program::text;
use crate::{KubeError, Machine, Observer, Timeout};

const ANSWER_TIME: Duration = Duration::from_mins(1);
/// How long what a step left in the background is given to restart the node.
const BACKGROUND_TIME: Duration = Duration::from_mins(2);

#[derive(Clone, Copy)]
pub struct Patience {
    /// How long the node is watched after a step, in case it goes down.
    pub settle: Duration,
    /// How long it may be away.
    pub boot: Duration,
}

/// One Plan's files on one node: its Secrets, its container and the state of its last job.
pub struct Site<'a> {
    pub machine: &'a Machine,
    pub resolved: &'a Resolved,
}

/// The command that follows a job which was started before, and replays its output.
pub fn follower(id: &str) -> Command {
    Command { id: Some(id.to_owned()), ..Command::new(["true"]) }
}

impl Site<'_> {
    /// The id of the job that was started last.
    pub fn last_job(&self) -> Result<Option<String>, KubeError> {
        Ok(self.look()?.map(|job| job.id))
    }

    /// Fails if a Secret's mount path already holds something on the node.
    pub fn require_room(&self) -> Result<(), KubeError> {
        let plan = &self.resolved.plan;
        let mut script = self.script();
        script.call(&["tidy"]);
        if plan.containers().any(super::Container::runs_on_node) {
            (plan.secrets.iter().filter_map(|secret| secret.path_on_node()))
                .for_each(|path| script.call(&["require_vacant", path]));
        }
        self.ask("make room for the Secrets", &script).map(drop)
    }

    /// Removes the Secrets and the container of a job that could not do so itself.
    pub fn tidy(&self) -> Result<(), KubeError> {
        self.ask("remove the Secrets", &self.script().then(&["tidy"])).map(drop)
    }

    pub fn forget(&self) -> Result<(), KubeError> {
        self.ask("remove the Plan's record", &self.script().then(&["forget"])).map(drop)
    }

    /// Waits until the job and any restart that it causes are over.
    pub fn outlast(
        &self,
        id: &str,
        patience: Patience,
        observer: &dyn Observer,
    ) -> Result<Verdict, KubeError> {
        let (mut last_answer, mut last_ran, mut last_active) =
            (Instant::now(), Instant::now(), Instant::now());
        let (began, mut said) = (Instant::now(), Running::Nothing);
        loop {
            boot::await_up(self.machine, None, observer, patience.boot)?;
            let job = match self.look() {
                Ok(job) => job.filter(|job| job.id == id),
                Err(error) if last_answer.elapsed() >= patience.boot => return Err(error),
                // The node went down after it answered `await_up`.
                Err(_) => {
                    observer.sleep(Duration::from_secs(1))?;
                    continue;
                }
            };
            last_answer = Instant::now();
            let Some(job) = job else { return Ok(Verdict::NotStarted) };
            if job.is_final() {
                return Ok(job.verdict());
            }
            if job.ended_in_shutdown() {
                boot::await_up(self.machine, Some(&job.boot), observer, patience.boot)?;
                continue;
            }
            // The agent normally enforces the deadline, but the step may have killed the agent.
            let is_overdue = self.resolved.plan.deadline.is_some_and(|it| began.elapsed() > it);
            match job.running {
                Running::Step if is_overdue => {
                    let (seconds, what) = (began.elapsed().as_secs(), "the step to end".to_owned());
                    let missing = vec![format!("it still runs on {}", self.machine.name)];
                    return Err(Timeout { what, seconds, missing, clues: Vec::new() }.into());
                }
                Running::Step => (last_ran, last_active) = (last_answer, last_answer),
                Running::Background if last_ran.elapsed() < BACKGROUND_TIME => {
                    last_active = last_answer
                }
                _ if last_active.elapsed() >= patience.settle => return Ok(job.verdict()),
                _ => {}
            }
            if std::mem::replace(&mut said, job.running) != job.running {
                observer.status(job.running.describe());
            }
            observer.sleep(Duration::from_secs(1))?;
        }
    }

    fn look(&self) -> Result<Option<LastJob>, KubeError> {
        LastJob::read(&self.ask("read the Plan's record", &self.script().then(&["look"]))?)
    }

    fn script(&self) -> Script {
        Script::new(&self.resolved.plan.name)
    }

    fn ask(&self, what: &str, script: &Script) -> Result<String, KubeError> {
        let ran = self.machine.host.capture(&script.command(None, Some(ANSWER_TIME)))?;
        if ran.exit.success() {
            return Ok(text(&ran.stdout));
        }
        let cause = text(&ran.stderr).trim_start_matches("refit: ").to_owned();
        let what = format!("cannot {what} on {}", self.machine.name);
        Err(KubeError::Blocked { what, causes: vec![cause] })
    }
}
