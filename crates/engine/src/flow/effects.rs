//! Applies a module's [`Effect`] to the run.

use std::sync::Arc;

use refit_module::Effect;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text};

use super::context::FlowContext;
use super::member::Member;
use crate::report::StepReport;
use crate::run::{Addition, HostState, Run};

/// `runner` ran the steps, and `recipients` get their variables. Returns the index of each step whose
/// effect is on the inventory, and whether that changed.
pub fn apply(
    context: &FlowContext,
    steps: &[StepReport],
    runner: &Member,
    recipients: &[&Member],
) -> Vec<(usize, bool)> {
    let ran = steps.iter().enumerate().filter(|(_, step)| !step.says("skipped"));
    let mut pending =
        ran.filter_map(|(index, step)| Some((index, step, step.effect.as_ref()?))).peekable();
    let mut on_inventory = Vec::new();
    while let Some((index, step, effect)) = pending.next() {
        let mut effect = effect.clone();
        // The items of a loop set their variables together: there may be as many items as hosts,
        // and each `cacheable` one would write the fact cache.
        while let Effect::SetVariables { variables, cacheable } = &mut effect
            && let Some((_, next, Effect::SetVariables { variables: more, cacheable: alike })) =
                pending.peek()
            && (alike, next.delegate_with_facts()) == (&*cacheable, step.delegate_with_facts())
        {
            Arc::make_mut(variables).update(more);
            pending.next();
        }
        let changed = apply_one(context, &effect, step.delegate_with_facts(), runner, recipients);
        on_inventory.extend(changed.map(|changed| (index, changed)));
    }
    on_inventory
}

fn apply_one(
    context: &FlowContext,
    effect: &Effect,
    delegate: Option<&Text>,
    runner: &Member,
    recipients: &[&Member],
) -> Option<bool> {
    let run = &context.run;
    let hosts = || -> Vec<Arc<HostState>> {
        match delegate {
            Some(delegate) => vec![run.host(delegate)],
            None => recipients.iter().map(|member| Arc::clone(&member.host)).collect(),
        }
    };
    match effect {
        Effect::Facts(facts) => hosts().iter().for_each(|host| store_facts(run, host, facts)),
        Effect::SetVariables { variables, cacheable } => {
            for host in hosts() {
                host.set(variables);
                if *cacheable {
                    store_facts(run, &host, variables);
                }
            }
        }
        Effect::IncludeVariables(variables) => {
            hosts().iter().for_each(|host| host.include(variables, &run.config));
        }
        Effect::SetStats(stats) => {
            context.stats.add(stats, recipients.iter().map(|member| member.host.name.as_str()));
        }
        Effect::AddHost(host) => {
            return Some(run.inventory.add(Addition::Host(Arc::clone(host))));
        }
        Effect::JoinGroup { group, parents } => {
            let (host, group, parents) = (runner.host.name.clone(), group.clone(), parents.clone());
            return Some(run.inventory.add(Addition::Membership { host, group, parents }));
        }
    }
    None
}

fn store_facts(run: &Run, host: &HostState, facts: &Map) {
    host.add_facts(facts, &run.config);
    if let Err(error) = run.hosts.fact_cache.add(&host.name, facts) {
        run.warn(Diagnostic::warning(format!(
            "the facts of {} are not cached: {error}",
            host.name
        )));
    }
}
