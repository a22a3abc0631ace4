//! `meta` tasks, which act on the run itself and are not counted in the recap.

use std::sync::Arc;

use refit_event::Event;
use refit_playbook::{Meta, Task};

use super::batch::Batch;
use super::halt::{Flow, Halt};
use super::member::{Member, MemberStatus};
use crate::run::Run;
use crate::step::target;

/// Whether the first host's `when` decides for all hosts.
pub fn is_decided_once(meta: Meta) -> bool {
    !matches!(meta, Meta::EndHost | Meta::EndRole | Meta::FlushHandlers | Meta::ResetConnection)
}

/// `members` are those whose `when` holds.
pub fn run(batch: &Batch<'_>, task: &Arc<Task>, meta: Meta, members: &[&Member]) -> Flow {
    let (run, journal) = (&batch.context.run, &batch.context.journal);
    announce(run, meta, members);
    match meta {
        // Handlers are tasks, so it is the walk that runs them.
        Meta::Noop | Meta::FlushHandlers => {}
        Meta::EndPlay => return Err(Halt::EndPlay),
        Meta::EndBatch => return Err(Halt::EndBatch),
        Meta::EndHost => batch.hosts.end(members),
        Meta::EndRole => {
            members.iter().for_each(|member| member.set_status(MemberStatus::LeavingRole))
        }
        Meta::ClearFacts => {
            batch.hosts.all.iter().for_each(|host| host.clear_facts());
            run.hosts.fact_cache.clear(batch.hosts.all.iter().map(|host| &host.name))?;
        }
        Meta::ClearHostErrors => batch.hosts.clear_errors(journal)?,
        Meta::RefreshInventory => run.reload_inventory()?,
        Meta::ResetConnection => {
            journal.release_commands()?;
            for member in members {
                run.connections.host(&target::of(&batch.scope(task, Some(member))?, None)?).reset();
            }
        }
    }
    Ok(())
}

/// Why a host's `when` skipped the task.
pub fn skip_reason(meta: Meta, host: &str) -> String {
    let reason = format!("{} conditional evaluated to False", meta.name());
    if meta == Meta::EndHost {
        format!("{reason}, continuing execution for {host}")
    } else {
        reason
    }
}

/// A `meta` task has no result, so `-vv` says what it does.
pub fn note(run: &Run, what: &str) {
    if run.config.verbosity >= 2 {
        run.sink().emit(Event::Note {
            verbosity: 2,
            host: None,
            message: &format!("META: {what}"),
        });
    }
}

fn announce(run: &Run, meta: Meta, members: &[&Member]) {
    let for_each_host = |what| {
        for member in members {
            note(run, &format!("{what} for {}", member.host.name));
        }
    };
    match meta {
        Meta::EndPlay => note(run, "ending play"),
        Meta::EndBatch => note(run, "ending batch"),
        Meta::EndHost => for_each_host("ending play"),
        Meta::EndRole => for_each_host("ending role"),
        other => note(run, other.name()),
    }
}
