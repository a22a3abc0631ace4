//! A cluster's status, for people.

use refit_host::quote;
use refit_kube::Version;
use refit_kube::status::{NodeStatus, Status};

use crate::plain::table;

const HEADINGS: [&str; 7] =
    ["HOST", "NODE", "KUBEADM", "CONTROL PLANE", "KUBELET", "STATE", "CORDONED BY"];

pub fn describe(status: &Status, inventory: &[String]) -> String {
    let rows = status.nodes.iter().map(|node| row(node, status.api_fault.is_none()));
    let mut lines = table([HEADINGS.map(String::from)].into_iter().chain(rows).collect());
    lines.push(String::new());
    for node in &status.nodes {
        lines.extend(node.fault.iter().map(|fault| format!("{}: {fault}", node.host)));
    }
    lines.extend(
        status
            .unlisted_nodes
            .iter()
            .map(|node| format!("Node {node} is not in the inventory, nor in unmanaged_nodes.")),
    );
    if !status.unmanaged_nodes.is_empty() {
        lines.push(format!("Left out by unmanaged_nodes: {}", status.unmanaged_nodes.join(", ")));
    }

    if let Some(fault) = &status.api_fault {
        lines.push(format!("API:     {}", fault.replace('\n', "\n         ")));
        lines.push(
            "         So readiness, cordons, the Lease and the record are unknown.".to_owned(),
        );
    } else {
        lines.push(format!(
            "Upgrade: {}",
            status.upgrade.as_ref().map_or("none under way".to_owned(), |upgrade| {
                format!(
                    "to {}, begun by {} on {}",
                    joined(&upgrade.hops, ", then "),
                    upgrade.started_by,
                    upgrade.started
                )
            })
        ));
        lines.push(format!("Lease:   {}", status.lease.as_deref().unwrap_or("free")));
    }

    let backups: Vec<_> = (status.nodes.iter())
        .flat_map(|node| node.backups.iter().map(|folder| format!("{}:{folder}", node.host)))
        .collect();
    let backups = if backups.is_empty() { "none".to_owned() } else { backups.join("\n         ") };
    lines.push(format!("Backups: {backups}"));
    lines.push(format!("Next:    {}\n", next_step(status, inventory)));
    lines.join("\n")
}

fn row(node: &NodeStatus, api_answers: bool) -> [String; HEADINGS.len()] {
    let shown =
        |text: Option<String>| text.filter(|text| !text.is_empty()).unwrap_or_else(|| "-".into());
    let kubelet = match (node.running_kubelet, node.kubelet) {
        (Some(running), Some(installed)) if running != installed => {
            Some(format!("{running} ({installed} installed)"))
        }
        (running, installed) => running.or(installed).map(String::from),
    };
    let states = [
        (node.is_ready == Some(true), "Ready"),
        (node.is_ready == Some(false), "NotReady"),
        (node.fault.is_some(), "unreachable"),
        (node.fault.is_none() && !node.kubelet_is_running, "kubelet stopped"),
        (node.kubeadm_is_running, "kubeadm running"),
        (node.is_unfinished, "unfinished"),
    ];
    let states: Vec<_> =
        states.into_iter().filter_map(|(holds, word)| holds.then_some(word)).collect();
    [
        node.host.clone(),
        shown(node.node.clone()),
        shown(node.kubeadm.map(String::from)),
        shown(Some(joined(&node.control_plane, " and "))),
        shown(kubelet),
        shown(Some(states.join(", "))),
        if api_answers { shown(node.cordoned_by.clone()) } else { "?".to_owned() },
    ]
}

fn joined(versions: &[Version], joint: &str) -> String {
    versions.iter().map(Version::to_string).collect::<Vec<_>>().join(joint)
}

fn next_step(status: &Status, inventory: &[String]) -> String {
    let sources: Vec<_> = inventory.iter().map(|source| format!(" -i {}", quote(source))).collect();
    let sources = sources.concat();
    match status.unfinished_target() {
        _ if status.lease_is_in_force => "wait for the run that holds the Lease".to_owned(),
        Some(target) => {
            format!("refit run upgrade_cluster{sources} -e kubernetes_version={target}")
        }
        None if status.api_fault.is_some() => {
            "bring the API server back; the nodes that answer are all at one version".to_owned()
        }
        None if status.nodes.iter().any(|node| node.is_cordoned_by_refit) => {
            format!("refit run uncordon_workers{sources}")
        }
        None => "nothing is left to do".to_owned(),
    }
}
