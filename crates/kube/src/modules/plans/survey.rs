use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use refit_config::schedule::Postponement;
use refit_event::Event;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::map;
use refit_value::{Map, Value};

use super::Queue;
use crate::modules::cluster::board;
use crate::modules::cluster::session::Session;
use crate::plan::{Drain, Plan, Resolved, Rollout};

/// Reads and checks Plans, and the Secrets and ConfigMaps beside them. Returns the Plans' `names`.
#[derive(Params)]
pub struct PlanRead {
    /// Files or folders on the jump host.
    #[param(required)]
    files: Vec<PathBuf>,
}

refit_module::register!(PlanRead);

impl Module for PlanRead {
    const NAMES: &[&str] = &["refit.k8s.plan_read"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let manifests = cx.run_state::<Queue>().read(&self.files, cx.files)?;
        let names: Value = manifests.plans.iter().map(|plan| &plan.name).collect();
        Ok(Outcome::unchanged().with("names", names))
    }
}

/// Finds the version, the Secrets and the nodes of each Plan that was read, and shows them. It
/// fails if any Plan cannot be applied. Returns the number of Plans as `left`.
#[derive(Params)]
pub struct PlanSurvey {
    /// The hosts that may be changed.
    #[param(required)]
    hosts: Vec<String>,
}

refit_module::register!(PlanSurvey);

impl Module for PlanSurvey {
    const NAMES: &[&str] = &["refit.k8s.plan_survey"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (session, queue) = (Session::of(cx)?, cx.run_state::<Queue>());
        let manifests = (queue.manifests.lock().clone())
            .ok_or_else(|| Failure::new("no Plan was read; run refit.k8s.plan_read first"))?;
        let (mut nodes, mut waiting) = (session.api().nodes()?, queue.waiting.lock());
        waiting.clear();
        for plan in &manifests.plans {
            let resolved = Resolved::new(plan, &manifests, session.api(), &**cx.sink())?;
            let rollout = Rollout::new(&resolved, &nodes, &session.cluster.members, &self.hosts)?;
            let message = &describe(&resolved, &rollout);
            cx.sink().emit(Event::Note { verbosity: 0, host: None, message });
            // A later Plan may select by the labels that this one gives.
            for host in rollout.hosts() {
                let name = &session.cluster.member(&host)?.node;
                if let Some(node) = nodes.iter_mut().find(|node| node.name() == name) {
                    node.metadata.labels.extend(resolved.labels()?);
                }
            }
            waiting.push_back((resolved, rollout));
        }
        Ok(Outcome::unchanged().with("left", waiting.len()))
    }
}

/// Takes up the next Plan. Returns how many are `left`, and as `plan` its `name`, the `hosts` to do,
/// their `batch_sizes`, those that an earlier run left `disturbed`, and what the Plan asks for.
#[derive(Params)]
pub struct PlanNext {
    /// The hosts that may be changed.
    #[param(required)]
    hosts: Vec<String>,
}

refit_module::register!(PlanNext);

impl Module for PlanNext {
    const NAMES: &[&str] = &["refit.k8s.plan_next"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (session, queue) = (Session::of(cx)?, cx.run_state::<Queue>());
        let next = queue.waiting.lock().pop_front();
        let (resolved, mut rollout) =
            next.ok_or_else(|| Failure::new("no Plan is left; run refit.k8s.plan_survey first"))?;
        if !cx.check {
            let nodes = session.api().nodes()?;
            rollout = Rollout::new(&resolved, &nodes, &session.cluster.members, &self.hosts)?;
        }
        session.shared.closing.lock().queue(rollout.hosts());
        let plan = &resolved.plan;
        board::show_title(cx, format!("Plan {}, to {}", plan.name, resolved.version));
        let settings = map! {
            "name" => &plan.name,
            "purpose" => plan.purpose(),
            "hosts" => rollout.hosts(),
            "batch_sizes" => rollout.batches.iter().map(Vec::len).collect::<Value>(),
            "disturbed" => rollout.disturbed,
            "prepares" => plan.prepare.is_some(),
            "cordons" => plan.cordon && plan.drain.is_none(),
            "drains" => plan.drain.is_some(),
            "drain" => drain_settings(plan, plan.drain.as_ref().unwrap_or(&Drain::default())),
            "delay" => whole_seconds(plan.delay),
        };
        *queue.current.lock() = Some(Arc::new(resolved));
        let left = queue.waiting.lock().len();
        Ok(Outcome::unchanged().with("plan", settings).with("left", left))
    }
}

fn drain_settings(plan: &Plan, drain: &Drain) -> Map {
    let timeout = drain.timeout.into_iter().chain(plan.deadline).min();
    map! {
        "timeout" => timeout.map_or(u32::MAX.into(), whole_seconds),
        "force" => drain.force,
        "delete_emptydir_data" => drain.delete_emptydir_data,
        "bypass_budgets" => drain.disable_eviction,
        "pod_selector" => &drain.pod_selector,
        "grace_period" => drain.grace_period.map_or(Value::Int(-1), Value::from),
        "skip_wait_after" => drain.skip_wait_after.unwrap_or(0),
    }
}

fn whole_seconds(duration: Duration) -> u64 {
    duration.as_secs() + u64::from(duration.subsec_nanos() > 0)
}

fn describe(resolved: &Resolved, rollout: &Rollout) -> String {
    let Resolved { plan, version, hash, .. } = resolved;
    let batches: Vec<_> = rollout.batches.iter().map(|batch| batch.join(" + ")).collect();
    let mut lines = vec![format!("Plan {}: version {version}, hash {hash}", plan.name)];
    for (title, hosts, joint) in [
        ("done", &rollout.done, ", "),
        ("left unfinished", &rollout.disturbed, ", "),
        ("to do", &batches, ", then "),
    ] {
        lines.extend((!hosts.is_empty()).then(|| format!("  {title}: {}", hosts.join(joint))));
    }
    lines.extend(rollout.skipped.iter().map(|(host, why)| format!("  left out: {host}, as {why}")));
    if batches.is_empty() {
        lines.push("  Nothing to do.".to_owned());
    } else if let Some(window) = plan.window.as_ref().filter(|it| !it.contains(Utc::now())) {
        lines.push(format!("  Now is {}.", Postponement::Window(window.clone())));
    }
    lines.join("\n")
}
