//! One batch of a play: what its tasks share.

use std::sync::Arc;

use refit_playbook::{Strategy, Task};
use refit_value::source::Diagnostic;

use super::banner::LateBanner;
use super::context::FlowContext;
use super::handlers::Handlers;
use super::hosts::BatchHosts;
use super::member::Member;
use super::throttles::Throttles;
use crate::run::HostState;
use crate::variables::{PlayState, Resolver, Scope};

pub struct Batch<'a> {
    pub context: &'a FlowContext,
    pub play: &'a Arc<PlayState>,
    pub strategy: Strategy,
    pub hosts: BatchHosts<'a>,
    pub handlers: Handlers,
    pub throttles: Throttles,
    pub banner: LateBanner,
}

impl<'a> Batch<'a> {
    /// `resolver` renders the play's keywords.
    pub fn new(
        context: &'a FlowContext,
        state: &'a Arc<PlayState>,

        hosts: &'a [Arc<HostState>],
        resolver: &Resolver<'_>,
        banner: LateBanner,
    ) -> Result<Self, Diagnostic> {
        let (play, default) = (&state.play, &context.run.config.strategy);
        let unknown =
            || Diagnostic::unsupported(format!("refit does not have the strategy `{default}`"));
        let strategy = play.strategy.or_else(|| Strategy::named(default)).ok_or_else(unknown)?;
        let most =
            resolver.read::<String>("max_fail_percentage", play.max_fail_percentage.as_ref())?;
        // As in Ansible, the free strategy ignores it.
        let most = most
            .map(|text| percentage(&text))
            .transpose()?
            .filter(|_| strategy == Strategy::Linear);
        let batch = Self {
            context,
            play: state,
            strategy,
            hosts: BatchHosts::new(state, hosts, most, &context.journal),
            handlers: Handlers::default(),
            throttles: Throttles::default(),
            banner,
        };
        batch.add_handlers(&play.handlers)?;
        Ok(batch)
    }

    pub fn add_handlers(&self, tasks: &[Arc<Task>]) -> Result<(), Diagnostic> {
        for task in tasks {
            self.handlers.add(task, &self.scope(task, None)?);
        }
        Ok(())
    }

    pub fn scope(&self, task: &Arc<Task>, member: Option<&Member>) -> Result<Scope, Diagnostic> {
        Scope::new(
            &self.context.run,
            Some(self.play),
            Some(task),
            member.map(|member| &member.host),
        )
    }
}

fn percentage(text: &str) -> Result<f64, Diagnostic> {
    let refusal =
        |_| Diagnostic::invalid(format!("`max_fail_percentage` must be a number, not '{text}'"));
    text.trim_end_matches('%').trim().parse().map_err(refusal)
}
