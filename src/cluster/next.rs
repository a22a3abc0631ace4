//! What `refit cluster status` advises.

use std::path::Path;

use refit_kube::status::{NodeStatus, Status};
use refit_kube::{PATCH_PURPOSE, UPGRADE_PURPOSE, Version};
use refit_module::{Flag, FlagValue, Invocation};
use serde::Serialize;

use super::{ages, kept, unfinished};
use crate::plain;

const IDLE: &str = "nothing is left to do";
const RENEWAL: &str = "renew_certificates";

#[derive(Default, Serialize)]
pub struct Next {
    /// What is wrong with the cluster.
    pub troubles: Vec<String>,
    /// A line for this shell.
    pub command: Option<String>,
    /// What to do in place of a command, or besides it.
    pub advice: Option<String>,
}

impl Next {
    /// `own` has the flags that `status` was given.
    pub fn of(status: &Status, own: &Invocation) -> Self {
        let troubles = troubles(status);
        let advise = |advice: &str| Self { advice: Some(advice.to_owned()), ..Self::default() };
        let renewal = || own.clone().for_playbook(RENEWAL);
        let next = if status.lease_is_in_force {
            advise("wait for the run that holds the Lease")
        } else if needs_rescue(status) {
            Self::running(renewal(), None)
        } else if let Some((kept, widen_to)) = kept_command(status) {
            Self::going_on(kept, widen_to, own)
        } else if let Some((command, caution)) = unfinished::command(status, own) {
            Self::running(command, caution)
        } else if let Some(command) = command(status, own) {
            Self::running(command, None)
        } else if status.api_fault.is_some() {
            advise("bring the API server back; the nodes that answer are all at one version")
        } else if let Some(advice) = status.nodes.iter().find_map(by_hand) {
            advise(&advice)
        } else if ages::are_due(status) {
            Self::running(renewal(), None)
        } else if troubles.is_empty() {
            advise(IDLE)
        } else {
            advise("repair the trouble above")
        };
        Self { troubles, ..next }
    }

    pub fn is_idle(&self) -> bool {
        self.advice.as_deref() == Some(IDLE)
    }

    fn going_on(kept: &Invocation, widen_to: Option<Version>, own: &Invocation) -> Self {
        let (command, caution) = if let Some(command) = kept::confirmed(kept, own) {
            let caution = "it runs from the start, your own tasks included";
            let caution = (!command.restarts).then_some(caution);
            (command, caution)
        } else if let Some(command) = kept::unconfirmed(kept, own) {
            let caution = "read it first: its playbook and variables come from the cluster, and a \
                           variable can run commands on this machine";
            (command, Some(caution))
        } else {
            let advice = "repeat the last run's command, which `refit cluster status` shows only on \
                          that run's jump host, since it is not one of a bundled playbook";
            return Self { advice: Some(advice.to_owned()), ..Self::default() };
        };
        match widen_to {
            Some(target) => Self::running(widened(command, target), caution),
            None => Self::running(command, caution),
        }
    }

    /// A command without a run has no journal to take its secrets from. What it lacks stays in it,
    /// so that it fails rather than does something else.
    fn running(command: Invocation, caution: Option<&str>) -> Self {
        let command = command.redacted(&plain::Warnings);
        let mut lacking: Vec<_> =
            command.flags.iter().filter(|_| command.run.is_empty()).filter_map(lack).collect();
        lacking.dedup();
        let lacking = (!lacking.is_empty())
            .then(|| format!("supply what cannot be had here: {}", lacking.join("; ")));
        let advice: Vec<_> = caution.into_iter().chain(lacking.as_deref()).collect();
        let advice = (!advice.is_empty()).then(|| advice.join("; "));
        Self { troubles: Vec::new(), command: Some(command.to_string()), advice }
    }
}

fn lack(flag: &Flag) -> Option<String> {
    let file = flag.text().and_then(|text| text.strip_prefix('@'));
    match file {
        _ if flag.value == FlagValue::Withheld => Some(format!("the {} with a secret", flag.name)),
        Some(file) if !Path::new(file).exists() => Some(flag.to_string()),
        _ => None,
    }
}

/// No other work can go on with expired certificates, except a restore, or the renewal itself with
/// its own variables.
fn needs_rescue(status: &Status) -> bool {
    let goes_first = status.last_run.as_ref().is_some_and(|last| {
        last.is_restore || last.next.command.iter().any(|word| word == RENEWAL)
    });
    ages::have_expired(status) && !goes_first
}

/// The command that the cluster has kept, and the target if that must take further nodes. An
/// unfinished upgrade goes before whatever else has failed since.
fn kept_command(status: &Status) -> Option<(&Invocation, Option<Version>)> {
    let last = status.last_run.as_ref();
    match (last.filter(|it| status.upgrade.is_none() || it.outranks_upgrade()), &status.upgrade) {
        (Some(last), _) => Some((&last.next, None)),
        (None, Some(it)) => Some((it.command.as_ref()?, it.is_paused.then_some(it.target))),
        (None, None) => None,
    }
}

/// What the state of the nodes calls for.
fn command(status: &Status, own: &Invocation) -> Option<Invocation> {
    let playbook = |name| own.clone().for_playbook(name);
    let upgrade = |to: Version| playbook("upgrade_cluster").with_variable("kubernetes_version", to);
    if let Some(target) = status.unfinished_target() {
        return Some(upgrade(target));
    }
    let left_by = |purpose| status.nodes.iter().find(|node| node.purpose() == Some(purpose));
    if let Some(version) = left_by(UPGRADE_PURPOSE).and_then(|node| node.running_kubelet) {
        return Some(upgrade(version));
    }
    if left_by(PATCH_PURPOSE).is_some() {
        return Some(playbook("patch_nodes"));
    }
    let drained = status.nodes.iter().filter(|node| {
        node.is_cordoned_by_refit
            && !node.is_control_plane
            && node.unfinished_work.is_none()
            && node.fault.is_none()
    });
    let hosts: Vec<_> = drained.map(|node| node.host.clone()).collect();
    (!hosts.is_empty())
        .then(|| playbook("uncordon_workers").clearing("node_selector").limited_to(&hosts))
}

/// What no playbook can be named for.
fn by_hand(node: &NodeStatus) -> Option<String> {
    let name = node.node.as_ref()?;
    match &node.unfinished_work {
        Some(work) => Some(format!("run `{work}` again, which is unfinished on {}", node.host)),
        None if node.is_cordoned_by_refit => {
            Some(format!("once it is fit, `kubectl uncordon {name}`"))
        }
        None => None,
    }
}

/// The last run upgraded all the nodes that it was given, so the next must take the others.
fn widened(mut command: Invocation, target: Version) -> Invocation {
    for word in &mut command.command {
        if matches!(word.as_str(), "upgrade_control_plane" | "upgrade_workers") {
            "upgrade_cluster".clone_into(word);
        }
    }
    command.unlimited().clearing("node_selector").with_variable("kubernetes_version", target)
}

fn troubles(status: &Status) -> Vec<String> {
    let mut troubles = Vec::new();
    let mut name = |what: &str, names: Vec<&str>| {
        troubles.extend((!names.is_empty()).then(|| format!("{what}: {}", names.join(", "))));
    };
    let hosts = |is_wanted: fn(&NodeStatus) -> bool| {
        status.nodes.iter().filter(|it| is_wanted(it)).map(|it| it.host.as_str()).collect()
    };
    let ailing = status.etcd.members.iter().filter(|member| member.fault.is_some());
    name("etcd members that are not healthy", ailing.map(|it| it.name.as_str()).collect());
    name("etcd's alarms", status.etcd.alarms.iter().map(String::as_str).collect());
    name("NotReady", hosts(|node| node.is_ready == Some(false)));
    name("unreachable", hosts(|node| node.fault.is_some()));
    name("kubelet stopped", hosts(|node| node.fault.is_none() && !node.kubelet_is_running));
    name("not in the inventory", status.unlisted_nodes.iter().map(String::as_str).collect());
    if status.api_fault.is_none() {
        name("no Node", hosts(|node| node.is_ready.is_none()));
    }
    troubles.extend(status.etcd.fault.is_some().then(|| "etcd cannot be asked".to_owned()));
    troubles.extend(ages::troubles(status));
    troubles
}
