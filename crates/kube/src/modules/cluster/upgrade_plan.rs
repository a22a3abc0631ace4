//! The variable `upgrade_plan`, through which playbooks read the run's [`Upgrade`].
//!
//! It is read-only, and is published again whenever the fields behind it change. So the YAML keeps
//! no state of its own. docs/upgrade-variables.md describes the fields.

use refit_module::Context;
use refit_value::{Map, Value, map};

use super::board;
use crate::Version;
use crate::upgrade::{HopPlan, Step, Upgrade};

/// Also brings the board up to date. Returns what it published.
pub fn publish(cx: &Context<'_>, upgrade: &Upgrade) -> Map {
    let mut variable = map! {
        "target" => upgrade.record.target.to_string(),
        "hops" => upgrade.plan.iter().map(|hop| hop.version.to_string()).collect::<Value>(),
        "hops_left" => upgrade.hops_left().len(),
        "is_hop_due" => upgrade.is_hop_due(),
        "hosts" => upgrade.hosts.clone(),
        "first_host" => upgrade.first_host.clone(),
        "catch_up" => upgrade.plan.iter().flat_map(catch_up).collect::<Map>(),
    };
    if let Some(hop) = upgrade.last_hop_begun() {
        variable.set("hop", describe_hop(hop));
    }
    board::show_upgrade(cx, upgrade);
    cx.publish("upgrade_plan", variable.clone());
    variable
}

pub fn describe_hop(hop: &HopPlan) -> Map {
    // A flag for each hook, so that a misspelt name in a `when` is an error and not just false.
    let due = Step::HOP_HOOKS.map(|hook| (hook.to_string(), hop.hooks_due.contains(&hook)));
    let (before_gate, others) = hop.batches.split_at(hop.batches_before_gate);
    map! {
        "version" => hop.version.to_string(),
        "control_planes" => hop.control_planes.clone(),
        "workers" => hop.batches.concat(),
        "batch_sizes" => hop.batches.iter().map(Vec::len).collect::<Value>(),
        "gates" => hop.gates_due.iter().map(ToString::to_string).collect::<Value>(),
        "before_gate" => before_gate.concat(),
        "other_workers" => others.concat(),
        "other_batch_sizes" => others.iter().map(Vec::len).collect::<Value>(),
        "first_worker" => hop.first_worker.clone(),
        "catch_up" => catch_up(hop),
        "damaged" => hop.damaged.clone(),
        "due" => due.into_iter().collect::<Map>(),
    }
}

fn catch_up(hop: &HopPlan) -> Map {
    let texts = |releases: &[Version]| releases.iter().map(Version::to_string).collect::<Value>();
    hop.catch_up.iter().map(|(host, releases)| (host, texts(releases))).collect()
}
