//! Runs each command once, however many lives the run has.
//!
//! The journal has a command's id before the node does, and the node keeps the command under that id
//! until the journal has the result. So a later life finds it, unless it never started or the node
//! has lost it. A witness tells those two apart.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use refit_event::Step;
use refit_host::{Host, HostError, Job};
use refit_module::{Context, Failure, Purpose, Ticket};
use refit_value::source::Diagnostic;

use super::Assumption;
use super::identity::digest;
use super::leg::Leg;
use super::note::{Intent, StepMark};

const POLL: Duration = Duration::from_millis(200);

impl Leg<'_> {
    pub fn has_earlier_commands(&self) -> bool {
        !self.earlier.borrow().commands.is_empty()
    }

    /// Where an earlier life sent the step's commands, whatever `delegate_to` gives now.
    pub fn earlier_delegate(&self) -> Option<String> {
        self.earlier.borrow().commands.first()?.delegate.clone()
    }

    /// A module that runs several commands looks at its host again, so that must be at rest.
    pub fn await_earlier_commands(&self, cx: &Context<'_>) -> Result<(), Failure> {
        let commands = self.earlier.borrow().commands.clone();
        if commands.iter().all(|intent| intent.part.is_none()) {
            return Ok(());
        }
        let (host, mut has_said) = (cx.host()?, false);
        for Intent { id, .. } in commands {
            loop {
                match host.job(&id, &mut |_, _| {}) {
                    Ok(Job::Running) => {}
                    Ok(_) | Err(HostError::UnknownOutcome { .. } | HostError::File(_)) => break,
                    Err(error) => return Err(error.into()),
                }
                if !std::mem::replace(&mut has_said, true) {
                    cx.progress("waiting for the command that is still running");
                }
                cx.sleep(POLL)?;
            }
            self.held.borrow_mut().push(host.receipt(id));
        }
        self.has_waited.set(true);
        Ok(())
    }

    pub fn ticket(
        &self,
        step: &Step,
        host: &dyn Host,
        purpose: Purpose<'_>,
    ) -> Result<Ticket, Failure> {
        let part = match purpose {
            Purpose::Part(argv) => Some(digest(&[argv.iter().collect()])),
            Purpose::Task | Purpose::Job | Purpose::Request => None,
        };
        // Such a command brings its own verdict on whether it changed anything.
        let has_verdict = matches!(purpose, Purpose::Task | Purpose::Job);
        self.is_change_noted.set(self.is_change_noted.get() || has_verdict);
        let is_job = matches!(purpose, Purpose::Job);
        let fresh =
            if is_job { Ticket::job_id(&format!("j{}", &new_id()[..20])) } else { new_id() };
        let earlier = self.earlier.borrow().commands.iter().find(|it| it.part == part).cloned();
        let verdict = earlier.map(|intent| self.take_up(step, host, intent)).transpose()?.flatten();
        let ticket = if let Some(ticket) = verdict {
            Ticket { id: if ticket.is_assumed_done { fresh } else { ticket.id }, ..ticket }
        } else {
            let witness = match purpose {
                Purpose::Request => None,
                _ => self.turn.sheet.replay.witnesses.on(host)?,
            };
            let delegate = step.delegate.as_ref().map(ToString::to_string);
            self.secure(StepMark::Command(Intent { id: fresh.clone(), part, delegate, witness }))?;
            Ticket { id: fresh, is_assumed_done: false }
        };
        if !is_job {
            self.held.borrow_mut().push(host.receipt(ticket.id.clone()));
        }
        Ok(ticket)
    }

    /// Decides about an earlier life's command. Nothing means that it has to be started anew.
    fn take_up(
        &self,
        step: &Step,
        host: &dyn Host,
        intent: Intent,
    ) -> Result<Option<Ticket>, Failure> {
        let assumption = match doubt(host, &intent)? {
            None => None,
            Some(reason) => {
                let (name, host) = (&step.task.name, &step.host);
                Some(self.assumption(&format!("the command of `{name}` ran on {host}: {reason}"))?)
            }
        };
        self.earlier.borrow_mut().commands.retain(|other| other.id != intent.id);
        if assumption.is_some() {
            self.held.borrow_mut().push(host.receipt(intent.id.clone()));
        }
        if assumption == Some(Assumption::NotRun) {
            self.note(StepMark::Disowned(intent.id))?;
            return Ok(None);
        }
        Ok(Some(Ticket { id: intent.id, is_assumed_done: assumption.is_some() }))
    }

    /// The user's answer. Without one, the run stops with the question.
    pub(super) fn assumption(&self, question: &str) -> Result<Assumption, Diagnostic> {
        let host = &self.turn.step.host;
        let given = &self.turn.sheet.replay.choices.assumptions;
        let of = |wanted: Option<&str>| given.iter().rfind(|(whom, _)| whom.as_deref() == wanted);
        if let Some((_, assumption)) = of(Some(host.as_str())).or_else(|| of(None)) {
            return Ok(*assumption);
        }
        let error = Diagnostic::invalid(format!("cannot know whether {question}")).help(format!(
            "look at the node, and resume with `--assume {host}=ran` or `--assume {host}=not-run`"
        ));
        self.turn.halt(error.clone());
        Err(error)
    }
}

/// Why the node can neither show the command nor vouch that it never started.
fn doubt(host: &dyn Host, intent: &Intent) -> Result<Option<&'static str>, HostError> {
    let is_kept = |id: &str| match host.job(id, &mut |_, _| {}) {
        Ok(Job::Absent) => Ok(Some(false)),
        Ok(_) | Err(HostError::File(_)) => Ok(Some(true)),
        Err(HostError::UnknownOutcome { .. } | HostError::NoShell { .. }) => Ok(None),
        Err(error) => Err(error),
    };
    let found = is_kept(&intent.id)?;
    if found == Some(true) {
        return Ok(None);
    }
    let Some(witness) = &intent.witness else { return Ok(Some("the node keeps no record")) };
    Ok(match found {
        _ if host.session()?.boot_id != witness.boot_id => Some("the node has restarted"),
        None => Some("it was started, but the process that watched it is gone"),
        _ if is_kept(&witness.id)? == Some(false) => Some("the node has lost its record"),
        _ => None,
    })
}

/// The standard library's hash keys come from the system, so no other process has the same ids.
pub fn new_id() -> String {
    let keys = RandomState::new();
    format!("{:016x}{:016x}", keys.hash_one(0), keys.hash_one(1))
}
