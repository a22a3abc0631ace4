//! Walks a play's sections, blocks, roles and handlers with the hosts of one batch.
//!
//! Under the linear strategy there is one walk, which takes all the hosts to each task together.
//! Under the free strategy each host walks alone, on its own thread.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_config::Gathering;
use refit_host::parallel;
use refit_playbook::{Block, Item, Role, Strategy, Task};
use refit_value::source::Diagnostic;

use super::batch::Batch;
use super::halt::{Flow, Halt};
use super::member::{Enclosing, Member, MemberStatus, with_status};
use super::task::{self, Next};
use crate::variables::Resolver;

pub struct Walk<'a> {
    batch: &'a Batch<'a>,
    force_handlers: bool,
    gather_facts: Option<bool>,
    /// Under the free strategy, why one host's walk has stopped. It stops the others too.
    halt: Mutex<Option<Halt>>,
}

impl<'a> Walk<'a> {
    /// `resolver` renders the play's keywords.
    pub fn new(batch: &'a Batch<'a>, resolver: &Resolver<'_>) -> Result<Self, Diagnostic> {
        let play = &batch.play.play;
        let force_handlers = resolver.read("force_handlers", play.force_handlers.as_ref())?;
        Ok(Self {
            batch,
            force_handlers: force_handlers.unwrap_or(batch.context.run.config.force_handlers),
            gather_facts: resolver.read("gather_facts", play.gather_facts.as_ref())?,
            halt: Mutex::default(),
        })
    }

    pub fn run(self) -> Flow {
        let members: Vec<_> = self.batch.hosts.members.iter().collect();
        if self.batch.strategy == Strategy::Linear {
            return self.play(&members);
        }
        let play_span = tracing::Span::current();
        parallel::map(&members, self.batch.context.run.hosts_at_once(), |member| {
            if let Err(halt) = play_span.in_scope(|| self.play(&[member])) {
                self.halt.lock().get_or_insert(halt);
            }
        });
        self.halt.into_inner().map_or(Ok(()), Err)
    }

    /// Gathers facts, and runs `pre_tasks`, the roles with `tasks`, and `post_tasks`, each followed
    /// by handlers.
    fn play(&self, members: &[&Member]) -> Flow {
        let (play, top) = (&self.batch.play.play, Enclosing::default());
        let gatherers: Vec<_> =
            members.iter().copied().filter(|it| self.gathers_facts(it)).collect();
        // In Ansible these flushes are tasks with the tag `always`, which `--skip-tags` can skip.
        let tags = &self.batch.context.run.settings.tags;
        let flushes = play.keywords.bundled.is_some() || tags.selects(&["always".into()]);
        let walked = self.task(&play.gather_task, &gatherers, top).and_then(|()| {
            play.sections.iter().try_for_each(|section| {
                self.items(section, members, top)?;
                if flushes { self.flush_handlers(members, top) } else { Ok(()) }
            })
        });
        self.batch.hosts.drop_failed(members, top);
        walked
    }

    fn gathers_facts(&self, member: &Member) -> bool {
        match self.batch.context.run.config.gathering {
            _ if self.gather_facts == Some(false) => false,
            Gathering::Implicit => true,
            Gathering::Explicit => self.gather_facts == Some(true),
            // On resume the fact cache may have what this very task gathered, so the journal
            // decides.
            Gathering::Smart => (member.journal.ran_next(&self.batch.play.play.gather_task))
                .unwrap_or_else(|| !member.host.has_gathered_facts()),
        }
    }

    fn items(&self, items: &[Item], members: &[&Member], enclosing: Enclosing) -> Flow {
        for item in items {
            let active = with_status(members, MemberStatus::Active);
            match item {
                _ if active.is_empty() => break,
                Item::Task(task) => self.task(task, &active, enclosing)?,
                Item::Block(block) => self.block(block, &active, enclosing)?,
                Item::Role(role, body) => self.role(role, body, &active, enclosing)?,
            }
        }
        Ok(())
    }

    fn task(&self, task: &Arc<Task>, members: &[&Member], enclosing: Enclosing) -> Flow {
        if self.batch.context.run.interrupt.is_requested() {
            return Err(Halt::Interrupted);
        }
        if self.batch.context.timetable.stopped().is_some() {
            return Err(Halt::Postponed);
        }
        self.halt.lock().clone().map_or(Ok(()), Err)?;
        match task::run(self.batch, task, members, enclosing)? {
            Next::Continue => Ok(()),
            Next::FlushHandlers(members) => self.flush_handlers(&members, enclosing),
            Next::Include(includes) => includes.iter().try_for_each(|include| {
                self.items(&include.content.items, &include.members, enclosing)
            }),
        }
    }

    fn block(&self, block: &Block, members: &[&Member], outer: Enclosing) -> Flow {
        if block.rescue.is_empty() && block.always.is_empty() {
            return self.items(&block.body, members, outer);
        }
        members.iter().for_each(|member| member.journal.enter_block());
        let walked = self.body_rescue_always(block, members, outer);
        if matches!(walked, Ok(()) | Err(Halt::EndPlay | Halt::EndBatch)) {
            for member in members {
                let has_failed =
                    member.status() == MemberStatus::Failed || member.host.is_unreachable();
                member.journal.leave_block(has_failed)?;
            }
        }
        walked
    }

    fn body_rescue_always(&self, block: &Block, members: &[&Member], outer: Enclosing) -> Flow {
        let in_rescue = Enclosing { always: outer.always || !block.always.is_empty(), ..outer };
        let in_body = Enclosing { rescue: outer.rescue || !block.rescue.is_empty(), ..in_rescue };
        // Hosts have failures here only if this block is itself in a `rescue` or an `always`.
        let earlier: HashMap<_, _> = (members.iter())
            .map(|member| (&member.host.name, member.host.progress.lock().failures.len()))
            .filter(|(_, count)| *count > 0)
            .collect();
        self.items(&block.body, members, in_body)?;
        for member in members {
            let still_to_notify =
                member.journal.end_block_body(member.status() == MemberStatus::Failed);
            member.state.lock().notified.extend(still_to_notify);
        }
        if !block.rescue.is_empty() {
            let failed = reactivate_failed(members);
            self.items(&block.rescue, &failed, in_rescue)?;
            for member in failed {
                if member.status() != MemberStatus::Failed && !member.host.is_unreachable() {
                    let kept = earlier.get(&member.host.name).copied().unwrap_or(0);
                    member.host.progress.lock().failures.truncate(kept);
                }
                match member.status() {
                    MemberStatus::Active => member.journal.rescue_succeeded()?,
                    MemberStatus::Failed => member.journal.rescue_failed(outer.rescue)?,
                    MemberStatus::LeavingRole | MemberStatus::Gone => {}
                }
            }
        }
        if !block.always.is_empty() {
            despite_failure(members, || self.items(&block.always, members, outer))?;
            self.batch.hosts.drop_failed(members, outer);
        }
        Ok(())
    }

    /// A host runs a role once, unless the role allows duplicates.
    fn role(&self, role: &Role, body: &[Item], members: &[&Member], enclosing: Enclosing) -> Flow {
        let is_due = |member: &&Member| {
            role.allow_duplicates || !member.state.lock().roles_done.contains(&role.identity)
        };
        let members: Vec<_> = members.iter().copied().filter(is_due).collect();
        self.items(body, &members, enclosing)?;
        for member in members {
            let mut state = member.state.lock();
            if state.status == MemberStatus::LeavingRole {
                state.status = MemberStatus::Active;
            }
            if state.status == MemberStatus::Active && state.roles_begun.contains(&role.identity) {
                state.roles_done.insert(role.identity.clone());
            }
        }
        Ok(())
    }

    /// One pass over the handlers, in the order of their definition. A handler can notify those
    /// after it.
    fn flush_handlers(&self, members: &[&Member], enclosing: Enclosing) -> Flow {
        let flush = || {
            let mut from = 0;
            let active = || with_status(members, MemberStatus::Active);
            while let Some(due) = self.batch.handlers.take_due(active(), from) {
                self.task(&due.task, &due.members, enclosing)?;
                from = due.index + 1;
            }
            Ok(())
        };
        if self.force_handlers { despite_failure(members, flush) } else { flush() }
    }
}

fn reactivate_failed<'m>(members: &[&'m Member]) -> Vec<&'m Member> {
    let failed = with_status(members, MemberStatus::Failed);
    failed.iter().for_each(|member| member.set_status(MemberStatus::Active));
    failed
}

/// Lets the members that have failed take part in `work`. They are still failed after it.
fn despite_failure(members: &[&Member], work: impl FnOnce() -> Flow) -> Flow {
    let failed = reactivate_failed(members);
    let walked = work();
    for member in failed.iter().filter(|it| !it.host.is_unreachable() && it.state.lock().has_error)
    {
        member.set_status(MemberStatus::Failed);
    }
    walked
}
