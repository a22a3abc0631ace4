use std::collections::BTreeMap;

use refit_event::Event;
use refit_module::{Choice, Context, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use super::record::catch_up;
use super::session::Session;
use crate::modules::settings;
use crate::upgrade::{Pace, PlanError, Request, Standing, Upgrade, Work};
use crate::{KubeError, Version};

/// Works out what is left of an upgrade, from the running cluster and its record, and shows it.
/// Refuses downgrades and version skew. Returns `target`, `hops`, `hosts` with work left, the
/// releases that each lagging worker must `catch_up` through, and `open_minors`: those whose patch
/// can be chosen only once `on_offer` is given.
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
            pace: self.max_parallel_workers,
        };
        let upgrade = match Upgrade::plan(session.api(), &session.cluster, &request) {
            Err(KubeError::Plan(PlanError::NotOnOffer(minors))) if self.on_offer.is_none() => {
                return Ok(Outcome::unchanged().with("open_minors", minors));
            }
            other => other?,
        };
        for node in upgrade.interrupted().filter(|node| !node.is_chosen) {
            cx.warn(format!(
                "an earlier run left {} unfinished, and this run leaves it out",
                node.name
            ));
        }
        cx.sink().emit(Event::Note { verbosity: 0, host: None, message: &describe(&upgrade) });

        self.hosts
            .retain(|host| upgrade.plan.iter().flat_map(Work::nodes).any(|node| node == host));
        let outcome = Outcome::unchanged()
            .with("open_minors", Vec::<Value>::new())
            .with("target", upgrade.record.target.to_string())
            .with(
                "hops",
                upgrade.plan.iter().map(|work| work.version.to_string()).collect::<Value>(),
            )
            .with("catch_up", upgrade.plan.iter().flat_map(catch_up).collect::<Map>())
            .with("hosts", self.hosts);
        *session.shared.upgrade.lock() = Some(upgrade);
        Ok(outcome)
    }
}

fn describe(upgrade: &Upgrade) -> String {
    let record = &upgrade.record;
    if upgrade.plan.is_empty() {
        return format!("Nothing to upgrade: the chosen nodes run {}.", record.target);
    }
    let from = upgrade.nodes.iter().map(Standing::version).min();
    let mut lines = vec![format!("Plan: {} to {}", from.unwrap_or(record.target), record.target)];
    if upgrade.is_resumed {
        let (who, when) = (&record.started_by, record.started.format("%F %R UTC"));
        lines.push(format!("  This finishes the upgrade that {who} began on {when}."));
    }
    for work in &upgrade.plan {
        lines.push(format!("  Hop to {}", work.version));
        let batches: Vec<_> = work.batches.iter().map(|batch| batch.join(" + ")).collect();
        for (title, order, joint) in [
            ("left unfinished", &work.interrupted, ", "),
            ("control planes", &work.control_planes, ", then "),
            ("workers", &batches, ", then "),
        ] {
            lines
                .extend((!order.is_empty()).then(|| format!("    {title}: {}", order.join(joint))));
        }
        let mut lagging = BTreeMap::<_, Vec<&str>>::new();
        for (host, releases) in &work.catch_up {
            lagging.entry(releases).or_default().push(host);
        }
        for (releases, hosts) in lagging {
            let releases: Vec<_> = releases.iter().map(Version::to_string).collect();
            lines.push(format!(
                "    first kubeadm {}: {}",
                releases.join(", then "),
                hosts.join(", ")
            ));
        }
        if work.nodes().next().is_none() {
            lines.push(format!("    hooks: {}", work.steps.join(", ")));
        }
    }
    lines.join("\n")
}
