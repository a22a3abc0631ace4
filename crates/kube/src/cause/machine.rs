//! What is wrong with a machine, as SSH alone can tell.

use std::time::Duration;

use super::{Clue, Kind, best, disk, services, static_pods};
use crate::program::{command, text};
use crate::{Cluster, Machine, etcd};

const ANSWER_TIME: Duration = Duration::from_secs(15);

pub fn of_machine(machine: &Machine) -> Vec<Clue> {
    match machine.host.stat("/") {
        Ok(_) => {
            [disk::full(machine), services::down(machine), static_pods::dead(machine)].concat()
        }
        Err(error) if error.is_unreachable() => vec![lost(&format!("{}: {error}", machine.name))],
        Err(_) => Vec::new(),
    }
}

/// A machine that is going down, or has come up again since it had that boot id.
pub fn of_reboot(machine: &Machine, boot_id: Option<&str>) -> Option<Clue> {
    let what = if printed(machine, &["systemctl", "is-system-running"]) == "stopping" {
        "is shutting down"
    } else if boot_id? != machine.host.session().ok()?.boot_id {
        "has rebooted during the upgrade"
    } else {
        return None;
    };
    Some(Clue::new(Kind::Reboot, format!("{} {what}", machine.name)))
}

/// Of the machine that is this Node, if the inventory has it.
pub(super) fn of_node(cluster: &Cluster, node: &str) -> Vec<Clue> {
    let Some(member) = cluster.members.iter().find(|it| it.node == node) else { return Vec::new() };
    member.fault.as_ref().map_or_else(|| of_machine(&member.machine), |fault| vec![lost(fault)])
}

/// Nothing, if it is healthy.
pub fn of_etcd_member(cluster: &Cluster, member: &etcd::Member) -> Option<Clue> {
    let reason = behind_etcd_member(cluster, member)?;
    Some(reason.behind(&format!("etcd member {} is not healthy", member.name)))
}

/// What its machine shows, or else how it answers. kubeadm names a member after its Node.
pub fn behind_etcd_member(cluster: &Cluster, member: &etcd::Member) -> Option<Clue> {
    let fault = member.fault()?;
    let mut clues = of_node(cluster, &member.name);
    // The rest of its control plane fails for lack of it.
    clues.retain(|clue| clue.kind <= Kind::Etcd);
    let unexplained = || {
        Clue::new(Kind::Etcd, fault)
            .with_remedy("repair the member, or replace its host with remove_nodes and add_nodes")
    };
    Some(best(&clues).cloned().unwrap_or_else(unexplained))
}

fn lost(fault: &str) -> Clue {
    Clue::new(Kind::LostLink, format!("no connection to {fault}"))
        .with_remedy("bring the machine or its network back")
}

/// What a program printed, whatever its exit code.
pub(super) fn printed(machine: &Machine, argv: &[&str]) -> String {
    let host = &*machine.host;
    let ran = command(host, argv.iter().copied(), ANSWER_TIME).and_then(|it| host.capture(&it));
    ran.map(|ran| text(&ran.stdout)).unwrap_or_default()
}
