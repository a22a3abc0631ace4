//! Runs each command once, however often the run is resumed.
//!
//! A command's id is in the journal before the node gets the command, and the node keeps the
//! command under that id until the journal has the result. A resumed run therefore finds it on the
//! node, unless it never started or the node has lost it. The node's marker tells those two cases
//! apart.

use std::time::Duration;

use refit_event::Step;
use refit_host::{Host, HostError, Job};
use refit_module::{Context, Failure, Purpose, Ticket};

use super::step::StepWriter;
use crate::resume::choices::Assumption;
use crate::resume::format::{StartedCommand, StepNote, digest};
use crate::resume::markers::new_id;

const POLL: Duration = Duration::from_millis(200);

/// A module that runs several commands starts over by looking at the node. Its commands from before
/// the resume have to end first.
pub fn await_earlier(writer: &StepWriter<'_>, cx: &Context<'_>) -> Result<(), Failure> {
    let commands = writer.earlier.borrow().commands.clone();
    if commands.iter().all(|command| command.part.is_none()) {
        return Ok(());
    }
    let (host, mut has_said) = (cx.host()?, false);
    for StartedCommand { id, .. } in commands {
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
        writer.receipts.borrow_mut().push(host.receipt(id));
    }
    writer.has_waited.set(true);
    Ok(())
}

/// The id that the command had before the resume, or else a new one, which is journalled first.
pub fn ticket(
    writer: &StepWriter<'_>,
    step: &Step,
    host: &dyn Host,
    purpose: Purpose<'_>,
) -> Result<Ticket, Failure> {
    let part = match purpose {
        Purpose::Part(argv) | Purpose::Plugin(argv) => Some(digest(&[argv.iter().collect()])),
        Purpose::Task | Purpose::Job(_) | Purpose::Request => None,
    };
    if matches!(purpose, Purpose::Task | Purpose::Job(_)) {
        // The result of such a command says by itself whether it changed anything.
        writer.is_change_noted.set(true);
    }
    let is_job = matches!(purpose, Purpose::Job(_));
    let fresh = match purpose {
        Purpose::Job(kind) => Ticket::job_id(&kind.new_jid()),
        _ => new_id(),
    };
    let earlier = writer.earlier.borrow().commands.iter().find(|it| it.part == part).cloned();
    let resumed = earlier.map(|command| resume(writer, step, host, command)).transpose()?.flatten();
    let ticket = if let Some(ticket) = resumed {
        Ticket { id: if ticket.is_assumed_done { fresh } else { ticket.id }, ..ticket }
    } else {
        let marker = match purpose {
            Purpose::Request => None,
            _ => writer.journal().markers.on(host)?,
        };
        let delegate = step.delegate.as_ref().map(ToString::to_string);
        let command = StartedCommand { id: fresh.clone(), part, delegate, marker };
        if matches!(purpose, Purpose::Plugin(_)) {
            writer.note(StepNote::PluginCommand)?;
        }
        writer.note_and_sync(StepNote::Command(command))?;
        Ticket { id: fresh, is_assumed_done: false }
    };
    if !is_job {
        writer.receipts.borrow_mut().push(host.receipt(ticket.id.clone()));
    }
    Ok(ticket)
}

/// The ticket for a command from before the resume. `None` if it has to be started under a new id.
fn resume(
    writer: &StepWriter<'_>,
    step: &Step,
    host: &dyn Host,
    command: StartedCommand,
) -> Result<Option<Ticket>, Failure> {
    let ask = |reason| {
        let (name, host) = (&step.task.name, &step.host);
        writer.task.assumption(&format!("the command of `{name}` ran on {host}: {reason}"))
    };
    let assumption = why_unknown(host, &command)?.map(ask).transpose()?;
    writer.earlier.borrow_mut().commands.retain(|other| other.id != command.id);
    if assumption.is_some() {
        writer.receipts.borrow_mut().push(host.receipt(command.id.clone()));
    }
    if assumption == Some(Assumption::NotRun) {
        writer.note(StepNote::AssumedNotRun(command.id))?;
        return Ok(None);
    }
    Ok(Some(Ticket { id: command.id, is_assumed_done: assumption.is_some() }))
}

/// Why it cannot be known whether the command ran. `None` if the node has it, or it never started.
fn why_unknown(
    host: &dyn Host,
    command: &StartedCommand,
) -> Result<Option<&'static str>, HostError> {
    let is_kept = |id: &str| match host.job(id, &mut |_, _| {}) {
        Ok(Job::Absent) => Ok(Some(false)),
        Ok(_) | Err(HostError::File(_)) => Ok(Some(true)),
        Err(HostError::UnknownOutcome { .. } | HostError::NoShell { .. }) => Ok(None),
        Err(error) => Err(error),
    };
    let found = is_kept(&command.id)?;
    if found == Some(true) {
        return Ok(None);
    }
    let Some(marker) = &command.marker else { return Ok(Some("the node keeps no record")) };
    Ok(match found {
        _ if host.session()?.boot_id != marker.boot_id => Some("the node has restarted"),
        None => Some("it was started, but the process that watched it is gone"),
        _ if is_kept(&marker.id)? == Some(false) => Some("the node has lost its record"),
        _ => None,
    })
}
