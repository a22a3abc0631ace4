//! What `refit cluster status` advises.

use std::path::Path;

use refit_kube::status::{NodeStatus, Status};
use refit_kube::{PATCH_PURPOSE, UPGRADE_PURPOSE, Version};
use refit_module::{Flag, FlagKind, FlagValue, Invocation};
use refit_record::history::PastRun;
use refit_record::state_dir;
use serde::Serialize;

use crate::{invocation, plain};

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
        let next = if status.lease_is_in_force {
            advise("wait for the run that holds the Lease")
        } else if let Some(command) = command(status, own) {
            Self::running(command)
        } else if status.api_fault.is_some() {
            advise("bring the API server back; the nodes that answer are all at one version")
        } else if let Some(advice) = status.nodes.iter().find_map(by_hand) {
            advise(&advice)
        } else if troubles.is_empty() {
            advise("nothing is left to do")
        } else {
            advise("repair the trouble above")
        };
        Self { troubles, ..next }
    }

    /// A command without a run has no journal to take its secrets from.
    fn running(command: Invocation) -> Self {
        let mut command = command.redacted(&plain::Warnings);
        let mut lacking = Vec::new();
        if command.run.is_empty() {
            command.flags.retain(|flag| {
                let lack = lack(flag);
                let is_kept = lack.is_none();
                lacking.extend(lack.filter(|lack| !lacking.contains(lack)));
                is_kept
            });
        }
        let advice = (!lacking.is_empty())
            .then(|| format!("add what cannot be had here: {}", lacking.join("; ")));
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

fn command(status: &Status, own: &Invocation) -> Option<Invocation> {
    if let Some(last) = &status.last_run {
        return Some(here(last.next.clone(), own));
    }
    let playbook = |name| own.clone().for_playbook(name);
    let upgrade = |to: Version| playbook("upgrade_cluster").with_variable("kubernetes_version", to);
    if let Some(target) = status.unfinished_target() {
        let recorded = status.upgrade.as_ref().and_then(|it| Some((it.command.clone()?, it)));
        return Some(match recorded {
            Some((command, it)) if it.is_paused => widened(here(command, own), target),
            Some((command, _)) => here(command, own),
            None => upgrade(target),
        });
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

/// Makes a command that the cluster has kept work in this shell. On the run's own jump host it stays
/// as it is. On another, the way to the hosts is that of `own`.
fn here(mut kept: Invocation, own: &Invocation) -> Invocation {
    kept.program.clone_from(&own.program);
    let is_known = state_dir().is_ok_and(|state| PastRun::find(&state, &kept.run).is_ok());
    if is_known && Path::new(&kept.directory).is_dir() {
        invocation::set_shell_folder(&mut kept, Path::new(&own.directory));
        return kept;
    }
    kept.flags.retain(|flag| !matches!(flag.kind, FlagKind::Site | FlagKind::Report));
    let (site, variables): (Vec<_>, Vec<_>) =
        own.flags.iter().cloned().partition(|flag| flag.kind == FlagKind::Site);
    kept.flags.retain(|flag| !variables.contains(flag));
    let flags = [site, kept.flags, variables].concat();
    Invocation { command: kept.command, flags, ..own.clone() }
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
    troubles
}
