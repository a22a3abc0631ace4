//! Applies a module's [`Effect`] to the run.

use std::sync::Arc;

use refit_module::Effect;
use refit_value::Map;
use refit_value::source::Diagnostic;

use super::context::FlowContext;
use super::member::Member;
use crate::report::StepReport;
use crate::run::{Addition, HostState, Run};

/// `runner` ran the step, and `recipients` get its variables. If the effect is on the inventory,
/// returns whether that changed.
pub fn apply(
    context: &FlowContext,
    report: &StepReport,
    runner: &Member,
    recipients: &[&Member],
) -> Result<Option<bool>, Diagnostic> {
    let (Some(effect), run) = (&report.effect, &context.run) else { return Ok(None) };
    let hosts = || -> Vec<Arc<HostState>> {
        match report.step.delegate.as_ref().filter(|_| report.facts_go_to_delegate) {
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
            return run.inventory.add(Addition::Host(Arc::clone(host))).map(Some);
        }
        Effect::JoinGroup { group, parents } => {
            let (host, group, parents) = (runner.host.name.clone(), group.clone(), parents.clone());
            return run.inventory.add(Addition::Membership { host, group, parents }).map(Some);
        }
    }
    Ok(None)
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
