//! The versions of Kubernetes, etcd and CoreDNS, now and after each hop.

use std::collections::BTreeSet;

use refit_event::conclusion::Section;
use refit_module::Invocation;

use super::{abridged, paragraph, table};
use crate::Version;
use crate::upgrade::{HopPlan, NodeState, Step, Upgrade};

/// etcd or CoreDNS.
pub struct Companion {
    pub running: BTreeSet<Version>,
    /// For each hop that brings a version, that version. `None` if the images could not be listed.
    pub brought: Option<Vec<(Version, Version)>>,
    /// What is shown if kubeadm runs none.
    pub otherwise: &'static str,
}

impl Companion {
    fn now(&self) -> String {
        if self.running.is_empty() { self.otherwise.to_owned() } else { listed(&self.running) }
    }

    /// `hop` is the last that upgrades it. One that is newer than kubeadm's is kept.
    fn after(&self, hop: Option<Version>) -> String {
        let Some(hop) = hop.filter(|_| !self.running.is_empty()) else { return self.now() };
        let Some(brought) = &self.brought else { return "not known".to_owned() };
        let newest = brought.iter().filter(|(at, _)| *at <= hop).map(|(_, it)| *it).max();
        listed(&self.running.iter().map(|&own| newest.unwrap_or(own).max(own)).collect())
    }
}

fn listed(versions: &BTreeSet<Version>) -> String {
    versions.iter().map(Version::to_string).collect::<Vec<_>>().join(", ")
}

pub fn section(upgrade: &Upgrade, etcd: &Companion, dns: &Companion) -> Section {
    let now = listed(&upgrade.nodes.iter().map(NodeState::version).collect());
    let mut rows = vec![["Now".to_owned(), now, etcd.now(), dns.now()]];
    let (mut etcd_hop, mut dns_hop) = (None, None);
    for (number, HopPlan { version, control_planes, hooks_due, .. }) in (1..).zip(&upgrade.plan) {
        if !control_planes.is_empty() {
            etcd_hop = Some(*version);
            // The add-ons follow the last control plane, as that hook does.
            dns_hop = etcd_hop.filter(|_| hooks_due.contains(&Step::AfterControlPlane)).or(dns_hop);
        }
        let name = format!("Hop {number}");
        rows.push([name, version.to_string(), etcd.after(etcd_hop), dns.after(dns_hop)]);
    }
    let mut blocks = vec![table(["When", "Kubernetes", "etcd", "CoreDNS"], rows)];
    blocks.extend(left_behind(upgrade).map(paragraph));
    Section::new("Versions", blocks)
}

pub fn left_behind(upgrade: &Upgrade) -> Option<String> {
    let target = upgrade.record.target;
    let left = upgrade.nodes.iter().filter(|node| !node.is_chosen && node.needs(target));
    let hosts = abridged(left.map(|node| &node.name));
    (!hosts.is_empty()).then(|| format!("Not part of this run, and not yet at {target}: {hosts}."))
}

/// Names the releases on the way, or a patch that is published after the check would replace one.
pub fn with_hops(command: Invocation, upgrade: &Upgrade) -> Invocation {
    let record = &upgrade.record;
    let on_the_way: BTreeSet<_> =
        record.catch_up.iter().chain(&record.hops).filter(|hop| **hop != record.target).collect();
    if on_the_way.is_empty() {
        return command;
    }
    let path: Vec<_> = on_the_way.into_iter().map(ToString::to_string).collect();
    command.with_variable("kubernetes_upgrade_path", path.join(","))
}
