use std::collections::BTreeSet;

use refit_event::Event;
use refit_module::{Context, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use crate::modules::cluster::session::Session;
use crate::rehearsal::encryption_configuration;
use crate::upgrade::UpgradeRecord;
use crate::{KubeError, Machine, etcd};

/// Works out what there is to rehearse of the planned upgrade. Returns the `hosts`, the hops of each
/// of the `control_planes` among them, and `snapshot_hosts`, those that get the cluster's data: one
/// for each distinct encryption configuration. There are no hosts in check mode, which has fetched
/// nothing to rehearse with.
#[derive(Params)]
pub struct RehearsalPlan {
    /// Include the hosts that an interrupted run of this upgrade had got past the rehearsal with.
    repeat: bool,
}

refit_module::register!(RehearsalPlan);

impl Module for RehearsalPlan {
    const NAMES: &[&str] = &["refit.k8s.rehearsal_plan"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let earlier = UpgradeRecord::load(session.api())?;
        let upgrade = session.upgrade()?;
        // The record is written after the rehearsal, and names the nodes that were prepared.
        let earlier = earlier
            .filter(|it| !self.repeat && !it.is_paused && it.target >= upgrade.record.target);
        let is_passed = |node: &String| {
            let prepared = earlier.as_ref().map(|record| &record.kubeadm_inputs);
            prepared.is_some_and(|nodes| nodes.is_empty() || nodes.contains_key(node))
        };
        let changed: BTreeSet<_> = upgrade.hosts.iter().collect();
        // A node that was left halfway must be finished, whatever a rehearsal would say.
        let due = upgrade.nodes.iter().filter(|node| {
            changed.contains(&node.name) && !node.is_interrupted && !is_passed(&node.node)
        });
        let mut hosts: Vec<_> = due.map(|node| node.name.clone()).collect();

        if cx.check && !hosts.is_empty() {
            let message =
                "A real run would now rehearse the upgrade, which can find more blockers.";
            cx.sink().emit(Event::Note { verbosity: 0, host: None, message });
            hosts.clear();
        }
        let in_order = upgrade.plan.iter().flat_map(|hop| &hop.control_planes);
        let control_planes: Vec<_> = in_order.filter(|host| hosts.contains(host)).collect();
        let hops_of = |host: &String| {
            let hops = upgrade.plan.iter().filter(|hop| hop.control_planes.contains(host));
            hops.map(|hop| hop.version.to_string()).collect::<Value>()
        };
        let hops: Map = control_planes.iter().map(|host| (*host, hops_of(host))).collect();
        let first = control_planes.first().copied();
        let mut machines = etcd::control_planes(&session.cluster, first.map(String::as_str));
        machines.retain(|machine| control_planes.contains(&&machine.name));
        // A slow disk under etcd's leader slows every write of the cluster.
        let follower = machines.iter().position(|machine| {
            machines.len() > 1
                && first.is_some_and(|first| hops_of(first) == hops_of(&machine.name))
                && etcd::has_follower(machine)
        });
        machines.rotate_left(follower.unwrap_or(0));
        Ok(Outcome::unchanged()
            .with("snapshot_hosts", with_distinct_keys(&machines)?)
            .with("control_planes", hops)
            .with("hosts", hosts))
    }
}

/// On an empty etcd a stale key would pass, since it has nothing to decrypt.
fn with_distinct_keys(machines: &[&Machine]) -> Result<Vec<String>, KubeError> {
    let (mut hosts, mut seen) = (Vec::new(), Vec::new());
    for machine in machines {
        let configuration = encryption_configuration(machine)?;
        if !seen.contains(&configuration) {
            hosts.push(machine.name.clone());
            seen.push(configuration);
        }
    }
    Ok(hosts)
}
