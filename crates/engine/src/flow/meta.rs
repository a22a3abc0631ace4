//! `meta` tasks, which act on the run itself and are not counted in the recap.

use std::sync::Arc;

use refit_playbook::{Meta, Task};
use refit_value::source::Diagnostic;

use super::batch::Batch;
use super::halt::{Flow, Halt};
use super::member::{Member, MemberStatus};
use crate::step::target;

/// Whether the first host's `when` decides for all hosts.
pub fn is_decided_once(meta: Meta) -> bool {
    !matches!(meta, Meta::EndHost | Meta::EndRole | Meta::FlushHandlers | Meta::ResetConnection)
}

/// `members` are those whose `when` holds.
pub fn run(batch: &Batch<'_>, task: &Arc<Task>, meta: Meta, members: &[&Member]) -> Flow {
    let (run, journal) = (&batch.context.run, &batch.context.journal);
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
            for host in batch.hosts.all {
                host.clear_facts();
                run.hosts.fact_cache.clear(&host.name).map_err(|error| {
                    Diagnostic::invalid(format!("cannot clear the fact cache: {error}"))
                })?;
            }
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
