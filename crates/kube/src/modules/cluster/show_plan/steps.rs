//! The order of an upgrade's nodes, and what runs or holds in between.

use std::collections::{BTreeSet, HashMap};
use std::slice;

use refit_event::conclusion::{Block, Section};

use crate::Version;
use crate::modules::preflight::Hooks;
use crate::proposal::order::{Turn, lagging, turns};
use crate::proposal::{abridged, paragraph};
use crate::upgrade::estimate::about;
use crate::upgrade::{Gate, HopGate, HopPlan, Step, Upgrade};

/// Hops that go the same way share a section.
pub fn order(upgrade: &Upgrade) -> Vec<Section> {
    let zones: HashMap<_, _> =
        upgrade.nodes.iter().map(|it| (&it.name, it.zone.as_str())).collect();
    let hops: Vec<_> = upgrade.plan.iter().map(|hop| (hop.version, blocks(hop, &zones))).collect();
    let section = |alike: &[(Version, Vec<Block>)]| {
        let versions: Vec<_> = alike.iter().map(|(version, _)| version.to_string()).collect();
        Section::new(format!("Order for {}", versions.join(", and again for ")), alike[0].1.clone())
    };
    hops.chunk_by(|a, b| a.1 == b.1).map(section).collect()
}

fn blocks(hop: &HopPlan, zones: &HashMap<&String, &str>) -> Vec<Block> {
    let control_planes = (hop.control_planes.iter())
        .map(|host| Turn { kind: "control plane".to_owned(), hosts: slice::from_ref(host) });
    let workers = hop.batches.iter().map(|batch| {
        let mut own = batch.iter().map(|host| zones.get(host).copied().unwrap_or_default());
        let zone = own.next().filter(|first| !first.is_empty() && own.all(|it| it == *first));
        let is_first = batch.len() == 1 && batch.first() == hop.first_worker.as_ref();
        let kind = if is_first { "first worker" } else { "workers" };
        Turn {
            kind: zone.map_or(kind.to_owned(), |zone| format!("{kind} in {zone}")),
            hosts: batch,
        }
    });
    let all: Vec<_> = control_planes.chain(workers).collect();
    if all.is_empty() {
        return vec![paragraph("The nodes are done. Only hooks or gates are left.")];
    }
    let mut blocks = vec![turns(&all)];
    if !hop.interrupted.is_empty() {
        let hosts = abridged(&hop.interrupted);
        blocks.push(paragraph(format!("Left unfinished by an earlier run: {hosts}.")));
    }
    let lagging = lagging(hop).into_iter();
    blocks.extend(lagging.map(|(kubeadms, hosts)| {
        paragraph(format!("These first go through kubeadm {kubeadms}: {hosts}."))
    }));
    blocks
}

/// In the order in which a hop gets to them.
pub fn stops(upgrade: &Upgrade, hooks: &Hooks, is_rehearsed: bool, has_queries: bool) -> Section {
    let hook = |wanted: Step| {
        let own = hooks.iter().filter(move |((hook, _), _)| *hook == wanted);
        own.map(|((hook, files), hosts)| {
            format!("{hook}_hook runs {} on {}.", files.join(", "), abridged(hosts))
        })
    };
    let rehearsal = if is_rehearsed && upgrade.is_prepared {
        "The run rehearses only nodes that the earlier run left out, unless rehearsal_repeat is set."
    } else if is_rehearsed {
        "Before the first change, the run rehearses the upgrade on a copy, and stops if that \
         fails. This check has not done so; the playbook rehearse_upgrade does."
    } else {
        "The upgrade is not rehearsed, since upgrade_rehearsal is off."
    };
    let mut items = vec![rehearsal.to_owned()];
    items.extend(hook(Step::BeforeHop));
    let queries = if has_queries { ", and for the queries of health_prometheus" } else { "" };
    items
        .push(format!("Before and after each turn, the run waits for a healthy cluster{queries}."));
    items.extend(
        [Step::BeforeNode, Step::AfterNode, Step::AfterControlPlane].into_iter().flat_map(hook),
    );
    items.extend(gate(upgrade, Gate::AfterControlPlane));
    let first_worker = upgrade.plan.iter().find_map(|hop| hop.first_worker.as_ref());
    let soak = first_worker.and_then(|host| Some(upgrade.estimate.waits.get(host)?.soak));
    items.extend(soak.filter(|soak| !soak.is_zero()).map(|soak| {
        format!("After the first worker, the cluster must stay healthy for {}.", about(soak))
    }));
    items.extend(gate(upgrade, Gate::AfterFirstWorker));
    items.extend(hook(Step::AfterHop));
    Section::new("Rehearsal, hooks and gates", vec![Block::List(items)])
}

/// A line for each hop in which the gate is due.
fn gate(upgrade: &Upgrade, gate: Gate) -> Vec<String> {
    let line = |due: HopGate| {
        let outcome = if upgrade.gates.is_approved(due) {
            "is approved already".to_owned()
        } else {
            format!("holds the run until {}", upgrade.gates.opener(gate))
        };
        format!("The gate {} of {} {outcome}.", gate.place(), due.hop)
    };
    upgrade.plan.iter().flat_map(HopPlan::gates).filter(|due| due.gate == gate).map(line).collect()
}

pub fn gates_gist(upgrade: &Upgrade) -> Option<String> {
    let due = upgrade.plan.iter().flat_map(HopPlan::gates);
    let closed: BTreeSet<_> =
        due.filter(|it| !upgrade.gates.is_approved(*it)).map(|it| it.gate).collect();
    let places: Vec<_> = closed.into_iter().map(Gate::place).collect();
    (!places.is_empty()).then(|| format!("Gates: {}", places.join(", and ")))
}
