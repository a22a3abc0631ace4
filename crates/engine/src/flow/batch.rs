//! One batch of a play: its sections, blocks and roles.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};
use refit_config::Gathering;
use refit_host::parallel;
use refit_playbook::{Block, Item, Role, Strategy, Task};
use refit_value::Text;
use refit_value::source::Diagnostic;

use super::handlers::Handler;
use super::member::{Member, Standing, standing};
use super::throttles::Throttles;
use super::{Flow, Halt};
use crate::step::Resolver;
use crate::variables::{HostState, PlayState, Scope};
use crate::{Replay, Run};

pub struct Batch<'a> {
    pub run: &'a Arc<Run>,
    pub state: &'a Arc<PlayState>,
    pub replay: &'a Replay,
    play_hosts: &'a [Arc<HostState>],
    /// The hosts of the batch, those that an earlier play lost included.
    pub hosts: &'a [Arc<HostState>],
    pub members: Vec<Member>,
    pub strategy: Strategy,
    pub max_fail_percentage: Option<f64>,
    pub force_handlers: bool,
    gather_facts: Option<bool>,
    pub handlers: RwLock<Vec<Handler>>,
    pub throttles: Throttles,
    /// Under the free strategy, what one host met that stops them all.
    pub halt: Mutex<Option<Halt>>,
    /// `any_errors_fatal` has failed hosts that did nothing wrong.
    pub met_fatal_error: AtomicBool,
    /// The hosts of a batch that an earlier life began. It is announced if a task is left to do.
    pub unannounced: Mutex<Option<Vec<Text>>>,
}

/// What stands between a failure and the loss of the host.
#[derive(Clone, Copy, Default)]
pub struct Shelter {
    pub rescue: bool,
    pub always: bool,
}

impl<'a> Batch<'a> {
    pub fn new(
        run: &'a Arc<Run>,
        state: &'a Arc<PlayState>,
        play_hosts: &'a [Arc<HostState>],
        hosts: &'a [Arc<HostState>],
        resolver: &Resolver<'_>,
    ) -> Result<Self, Diagnostic> {
        let (play, config) = (&state.play, &run.config);
        let unknown = || {
            Diagnostic::unsupported(format!(
                "refit does not have the strategy `{}`",
                config.strategy
            ))
        };
        let batch = Self {
            run,
            state,
            replay: run.replay()?,
            play_hosts,
            hosts,
            members: hosts.iter().filter(|host| !host.is_lost()).map(Member::new).collect(),
            strategy: play
                .strategy
                .or_else(|| Strategy::named(&config.strategy))
                .ok_or_else(unknown)?,
            max_fail_percentage: resolver
                .read::<String>("max_fail_percentage", play.max_fail_percentage.as_ref())?
                .map(|text| percentage(&text))
                .transpose()?,
            force_handlers: resolver
                .read("force_handlers", play.force_handlers.as_ref())?
                .unwrap_or(config.force_handlers),
            gather_facts: resolver.read("gather_facts", play.gather_facts.as_ref())?,
            handlers: RwLock::default(),
            throttles: Throttles::default(),
            halt: Mutex::default(),
            met_fatal_error: AtomicBool::new(false),
            unannounced: Mutex::default(),
        };
        batch.count_hosts();
        batch.add_handlers(&play.handlers)?;
        Ok(batch)
    }

    pub fn run(&self) -> Flow {
        let members: Vec<_> = self.members.iter().collect();
        match self.strategy {
            Strategy::Linear => self.sections(&members)?,
            Strategy::Free => {
                parallel::map(&members, self.run.hosts_at_once(), |member| {
                    if let Err(halt) = self.sections(&[member]) {
                        self.halt.lock().get_or_insert(halt);
                    }
                });
            }
        }
        self.halt.lock().take().map_or(Ok(()), Err)
    }

    /// Why no play may follow this batch, if none may.
    pub fn stopping_rule(&self) -> Option<&'static str> {
        let lost = self.members.iter().filter(|member| member.host.is_lost()).count();
        if self.met_fatal_error.load(Ordering::Relaxed) && lost == self.members.len() {
            return Some("a failure was fatal to all hosts (any_errors_fatal, or a run_once task)");
        }
        (lost == self.hosts.len()).then_some("every host of the batch failed")
    }

    fn sections(&self, members: &[&Member]) -> Flow {
        let play = &self.state.play;
        let gathers = |member: &&Member| match self.run.config.gathering {
            _ if self.gather_facts == Some(false) => false,
            Gathering::Implicit => true,
            Gathering::Explicit => self.gather_facts == Some(true),
            // By now, the cache may hold the facts that an earlier life gathered here.
            Gathering::Smart => self
                .replay
                .met_next(&member.host, &play.gather_task)
                .unwrap_or_else(|| !member.host.has_gathered_facts()),
        };
        let gatherers: Vec<_> = members.iter().copied().filter(gathers).collect();
        // Ansible's own flushes are tasks with the tag `always`, which can be skipped like any.
        let flushes =
            play.keywords.bundled.is_some() || self.run.settings.tags.selects(&["always".into()]);
        let walked = self.task(&play.gather_task, &gatherers, Shelter::default()).and_then(|()| {
            play.sections.iter().try_for_each(|section| {
                self.items(section, members, Shelter::default())?;
                if flushes { self.flush_handlers(members, Shelter::default()) } else { Ok(()) }
            })
        });
        self.settle(members, Shelter::default());
        walked
    }

    pub fn items(&self, items: &[Item], members: &[&Member], shelter: Shelter) -> Flow {
        for item in items {
            let active = standing(members, Standing::Active);
            match item {
                _ if active.is_empty() => break,
                Item::Task(task) => self.task(task, &active, shelter)?,
                Item::Block(block) => self.block(block, &active, shelter)?,
                Item::Role(role, body) => self.role(role, body, &active, shelter)?,
            }
        }
        Ok(())
    }

    fn block(&self, block: &Block, members: &[&Member], outer: Shelter) -> Flow {
        if block.rescue.is_empty() && block.always.is_empty() {
            return self.items(&block.body, members, outer);
        }
        self.inside_block(members, || self.sheltered_block(block, members, outer))
    }

    fn sheltered_block(&self, block: &Block, members: &[&Member], outer: Shelter) -> Flow {
        let in_rescue = Shelter { always: outer.always || !block.always.is_empty(), ..outer };
        let in_body = Shelter { rescue: outer.rescue || !block.rescue.is_empty(), ..in_rescue };
        self.items(&block.body, members, in_body)?;
        Self::end_body(members);
        if !block.rescue.is_empty() {
            let failed = standing(members, Standing::Failed);
            let causes: Vec<_> = failed.iter().map(|member| member.state.lock().setback).collect();
            for member in &failed {
                member.stand(Standing::Active);
            }
            self.items(&block.rescue, &failed, in_rescue)?;
            for (member, cause) in failed.iter().zip(causes) {
                self.pass_failure_on(member, cause, outer)?;
                self.end_rescue(member)?;
            }
        }
        if !block.always.is_empty() {
            Self::despite_failure(members, || self.items(&block.always, members, outer))?;
            self.settle(members, outer);
        }
        Ok(())
    }

    /// Lets the members that have failed take part in `work`. They are still failed after it.
    pub fn despite_failure(members: &[&Member], work: impl FnOnce() -> Flow) -> Flow {
        let failed = standing(members, Standing::Failed);
        for member in &failed {
            member.stand(Standing::Active);
        }
        let flow = work();
        let is_cleared = |member: &Member| member.state.lock().setback.is_none();
        for member in failed.iter().filter(|it| !it.host.is_unreachable() && !is_cleared(it)) {
            member.stand(Standing::Failed);
        }
        flow
    }

    fn role(&self, role: &Role, body: &[Item], members: &[&Member], shelter: Shelter) -> Flow {
        let is_due = |member: &&Member| {
            role.allow_duplicates || !member.state.lock().roles_done.contains(&role.identity)
        };
        let members: Vec<_> = members.iter().copied().filter(is_due).collect();
        self.items(body, &members, shelter)?;
        for member in members {
            let mut state = member.state.lock();
            if state.standing == Standing::LeavingRole {
                state.standing = Standing::Active;
            }
            if state.standing == Standing::Active && state.roles_begun.contains(&role.identity) {
                state.roles_done.insert(role.identity.clone());
            }
        }
        Ok(())
    }

    /// Takes the failed members that nothing shelters out of the play.
    pub fn settle(&self, members: &[&Member], shelter: Shelter) {
        if shelter.rescue || shelter.always {
            return;
        }
        let mut any_lost = false;
        for member in standing(members, Standing::Failed) {
            any_lost |= !std::mem::replace(&mut member.host.progress.lock().failed, true);
        }
        if any_lost {
            self.count_hosts();
        }
    }

    pub fn count_hosts(&self) {
        self.state.count_hosts(self.play_hosts, self.hosts);
    }

    pub fn scope(&self, task: &Arc<Task>, member: Option<&Member>) -> Result<Scope, Diagnostic> {
        Scope::new(self.run, Some(self.state), Some(task), member.map(|member| &member.host))
    }
}

fn percentage(text: &str) -> Result<f64, Diagnostic> {
    let refusal =
        |_| Diagnostic::invalid(format!("`max_fail_percentage` must be a number, not '{text}'"));
    text.trim_end_matches('%').trim().parse().map_err(refusal)
}
