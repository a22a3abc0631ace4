//! `meta` tasks, which act on the run itself and count for nothing in the recap.

use std::sync::Arc;
use std::time::Duration;

use refit_event::{Event, Step, TaskInfo};
use refit_playbook::{Meta, Task};
use refit_value::map;
use refit_value::source::Diagnostic;

use super::batch::{Batch, Shelter};
use super::member::{Member, Standing};
use super::{Flow, Halt};
use crate::replay::{Mark, Recall, Sheet, Turn};
use crate::step::{Resolver, StepReport, target};

impl Batch<'_> {
    pub(super) fn meta(
        &self,
        meta: Meta,
        task: &Arc<Task>,
        info: &Arc<TaskInfo>,
        sheet: &Sheet<'_>,
        deciders: &[(&Member, Recall)],
        shelter: Shelter,
    ) -> Flow {
        let mut chosen = Vec::new();
        for (member, recall) in deciders {
            if self.condition_holds(task, info, sheet, member, recall)? {
                chosen.push(*member);
            }
        }
        if chosen.is_empty() {
            return Ok(());
        }
        match meta {
            Meta::Noop => {}
            Meta::EndPlay => return Err(Halt::EndPlay),
            Meta::EndBatch => return Err(Halt::EndBatch),
            Meta::EndHost => {
                chosen.iter().for_each(|member| member.stand(Standing::Gone));
                self.state
                    .shared
                    .write()
                    .ended
                    .extend(chosen.iter().map(|member| member.host.name.clone()));
                self.count_hosts();
            }
            Meta::EndRole => chosen.iter().for_each(|member| member.stand(Standing::LeavingRole)),
            Meta::FlushHandlers => return self.flush_handlers(&chosen, shelter),
            Meta::ClearFacts => self.clear_facts()?,
            Meta::ClearHostErrors => self.clear_host_errors()?,
            Meta::RefreshInventory => self.run.reload_inventory()?,
            Meta::ResetConnection => {
                self.replay.settle()?;
                for member in chosen {
                    self.run
                        .connections
                        .host(&target::of(&self.scope(task, Some(member))?, None)?)
                        .reset();
                }
            }
        }
        Ok(())
    }

    fn condition_holds(
        &self,
        task: &Arc<Task>,
        info: &Arc<TaskInfo>,
        sheet: &Sheet<'_>,
        member: &Member,
        recall: &Recall,
    ) -> Result<bool, Diagnostic> {
        let step = Step::first(info, &member.host.name);
        if let Some(report) = recall.report(&step) {
            return Ok(!report.summary.says("skipped"));
        }
        let scope = self.watched_scope(task, member)?;
        let holds = Resolver::new(&scope, &task.keywords).all_hold(&task.keywords.when)?;
        let turn = Turn::new(sheet, recall, &scope, step.clone(), member.hindsight());
        let holds = turn.reconsider(task, &scope, holds).map_err(|error| task.blame(error))?;
        let report = StepReport::new(step, map! { "skipped" => !holds });
        if !holds {
            self.run.sink().emit(Event::HostFinished(report.finished(Duration::ZERO)));
        }
        turn.finish_single(&turn.leg(0), &report).map(|()| holds)
    }

    fn clear_facts(&self) -> Result<(), Diagnostic> {
        for host in self.hosts {
            host.clear_facts();
            let cleared = self.run.fact_cache.clear(&host.name);
            cleared.map_err(|error| {
                Diagnostic::invalid(format!("cannot clear the fact cache: {error}"))
            })?;
        }
        Ok(())
    }

    /// A host in an `always` goes on after it. The others take part again from the next play on.
    fn clear_host_errors(&self) -> Result<(), Diagnostic> {
        for member in self.members.iter().filter(|member| member.standing() == Standing::Failed) {
            member.stand(Standing::Gone);
        }
        self.members.iter().for_each(|member| member.state.lock().setback = None);
        for host in self.hosts {
            self.replay.mark(host, 0, Mark::Cleared)?;
            let mut progress = host.progress.lock();
            (progress.failed, progress.unreachable) = (false, false);
        }
        self.state.shared.write().ended.clear();
        self.count_hosts();
        Ok(())
    }
}

/// Whether the first host decides for all.
pub fn is_shared(meta: Meta) -> bool {
    !matches!(meta, Meta::EndHost | Meta::EndRole | Meta::FlushHandlers | Meta::ResetConnection)
}
