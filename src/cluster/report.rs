//! A cluster's status, for people and for programs.

use refit_kube::Version;
use refit_kube::status::{NodeStatus, Status};
use refit_record::conclusion_text;
use serde_json::{Value, json};

use super::ages;
use super::next::Next;
use crate::plain::table;

const HEADINGS: [&str; 7] =
    ["HOST", "NODE", "KUBEADM", "CONTROL PLANE", "KUBELET", "STATE", "CORDONED BY"];

pub fn json(status: &Status, next: &Next) -> Value {
    let mut all = json!(status);
    all["last_run"] = json!(status.last_run.as_ref().map(|last| {
        json!({"run": last.next.run, "by": last.by, "time": last.time, "conclusion": last.cause})
    }));
    all["first_certificate_end"] = json!(status.first_certificate_end());
    all["next"] = json!(next);
    all
}

pub fn describe(status: &Status, next: &Next) -> String {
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
        let gate = status.upgrade.as_ref().and_then(|upgrade| upgrade.held_at.as_ref());
        lines.extend(gate.map(|gate| format!("         held at the gate {gate}")));
        lines.push(format!("Lease:   {}", status.lease.as_deref().unwrap_or("free")));
    }

    lines.push(format!("etcd:    {}", etcd(status).join("\n         ")));
    lines.push(format!("Certs:   {}", ages::certificates(status).join("\n         ")));
    lines.push(format!("Backups: {}", ages::backups(status).join("\n         ")));
    if !next.troubles.is_empty() {
        lines.push(format!("Trouble: {}", next.troubles.join("\n         ")));
    }
    if let Some(last) = &status.last_run {
        let (run, by, time) = (&last.next.run, &last.by, last.time.format("%F %R UTC"));
        lines.push(format!("\nRun {run}, by {by} on {time}:"));
        lines.extend(last.cause.as_ref().map(conclusion_text));
    }
    let steps: Vec<_> = next.command.iter().chain(&next.advice).map(String::as_str).collect();
    lines.push(format!("Next:    {}\n", steps.join("\n         ")));
    lines.join("\n")
}

fn etcd(status: &Status) -> Vec<String> {
    let etcd = &status.etcd;
    let kind = if etcd.is_external { "external" } else { "stacked" };
    if etcd.is_skipped {
        return vec![format!("{kind}, and not asked, as skip_external_etcd says")];
    }
    let fault = etcd.fault.iter().map(|fault| format!("cannot be asked: {fault}"));
    if etcd.members.is_empty() {
        return fault.collect();
    }
    let rows = etcd.members.iter().map(|member| {
        let state = match &member.fault {
            Some(fault) => format!("not healthy: {fault}"),
            None if member.is_learner => "learner".to_owned(),
            None if member.is_leader => "healthy, leader".to_owned(),
            None => "healthy".to_owned(),
        };
        [member.name.clone(), member.version.map_or("-".to_owned(), String::from), state]
    });
    let voters = || etcd.members.iter().filter(|member| !member.is_learner);
    let healthy = voters().filter(|member| member.fault.is_none()).count();
    let alarms = if etcd.alarms.is_empty() && healthy > 0 { ", no alarm" } else { "" };
    let summary = format!("{kind}, {healthy} of {} members healthy{alarms}", voters().count());
    [summary].into_iter().chain(table(rows.collect())).chain(fault).collect()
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
        (node.is_unfinished || node.unfinished_work.is_some(), "unfinished"),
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

pub fn joined(versions: &[Version], joint: &str) -> String {
    versions.iter().map(Version::to_string).collect::<Vec<_>>().join(joint)
}
