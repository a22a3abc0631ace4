use std::slice;

use refit_event::Event;
use refit_module::{Choice, Context, Module, ModuleResult, Outcome, Params};
use refit_value::Value;

use super::gate_settings::{self, GateSettings};
use super::session::Session;
use super::upgrade_plan;
use crate::modules::settings;
use crate::proposal::abridged;
use crate::proposal::order::{in_brief, lagging};
use crate::upgrade::{Pace, PlanError, Request, Step, Upgrade};
use crate::{KubeError, Version};

/// Works out what is left of an upgrade, from the running cluster and its record, and outlines it.
/// Refuses downgrades and version skew. Publishes the plan as the read-only variable
/// `upgrade_plan`, and returns its fields. If it needs `on_offer` to choose a patch release, it
/// only returns the minor versions in question, as `open_minors`.
#[derive(Params)]
pub struct Plan {
    /// The target. By default the version that the control plane runs.
    version: Option<Value>,
    /// The hops on the way.
    path: Vec<Version>,
    /// The releases that the package source has.
    on_offer: Option<Vec<Version>>,
    /// The hosts that may be changed.
    #[param(required)]
    hosts: Vec<String>,
    /// Which of those hosts.
    #[param(default = "cluster")]
    scope: Scope,
    /// How many workers go at a time.
    #[param(default = 1)]
    max_parallel_workers: Pace,
    #[param(flatten)]
    gates: GateSettings,
}

#[derive(Choice, Clone, Copy)]
enum Scope {
    Cluster,
    ControlPlane,
    Workers,
}

refit_module::register!(Plan);

impl Module for Plan {
    const NAMES: &[&str] = &["refit.k8s.plan"];

    fn run(mut self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let first_host = self.hosts.first().cloned();
        self.hosts.retain(|host| {
            session.cluster.member(host).is_ok_and(|member| match self.scope {
                Scope::Cluster => true,
                Scope::ControlPlane => member.is_control_plane,
                Scope::Workers => !member.is_control_plane,
            })
        });
        let request = Request {
            target: self.version.as_ref().map(settings::version).transpose()?,
            path: &self.path,
            on_offer: self.on_offer.as_deref().unwrap_or_default(),
            chosen: &self.hosts,
            first_host,
            pace: self.max_parallel_workers,
            gates: self.gates.read()?,
        };
        let upgrade = match Upgrade::plan(session.api(), &session.cluster, &request) {
            Err(KubeError::Plan(PlanError::NotOnOffer(minors))) if self.on_offer.is_none() => {
                return Ok(Outcome::unchanged().with("open_minors", minors));
            }
            other => other?,
        };
        gate_settings::warn_of_idle_approvals(cx, &upgrade);
        for node in upgrade.interrupted().filter(|node| !node.is_chosen) {
            cx.warn(format!(
                "an earlier run left {} unfinished, and this run leaves it out",
                node.name
            ));
        }
        cx.sink().emit(Event::Note { verbosity: 0, host: None, message: &describe(&upgrade) });

        let plan = upgrade_plan::publish(cx, &upgrade);
        *session.shared.upgrade.lock() = Some(upgrade);
        Ok(Outcome::unchanged().with("open_minors", Vec::<Value>::new()).with_all(plan))
    }
}

fn describe(upgrade: &Upgrade) -> String {
    let record = &upgrade.record;
    if upgrade.plan.is_empty() {
        return format!("Nothing to upgrade: the chosen nodes run {}.", record.target);
    }
    let mut lines = vec![format!("Plan: {} to {}", upgrade.oldest_version(), record.target)];
    if upgrade.is_resumed {
        let (who, when) = (&record.started_by, record.started.format("%F %R UTC"));
        lines.push(format!("  This finishes the upgrade that {who} began on {when}."));
    }
    for hop in &upgrade.plan {
        lines.push(format!("  Hop to {}", hop.version));
        let control_planes: Vec<_> = hop.control_planes.iter().map(slice::from_ref).collect();
        let workers: Vec<_> = hop.batches.iter().map(Vec::as_slice).collect();
        for (title, hosts) in [
            ("left unfinished", abridged(&hop.interrupted)),
            ("control planes", in_brief(&control_planes)),
            ("workers", in_brief(&workers)),
        ] {
            lines.extend((!hosts.is_empty()).then(|| format!("    {title}: {hosts}")));
        }
        for (kubeadms, hosts) in lagging(hop) {
            lines.push(format!("    first kubeadm {kubeadms}: {hosts}"));
        }
        if hop.nodes().next().is_none() && !hop.hooks_due.is_empty() {
            let hooks: Vec<_> = hop.hooks_due.iter().map(Step::to_string).collect();
            lines.push(format!("    hooks: {}", hooks.join(", ")));
        }
    }
    lines.join("\n")
}
