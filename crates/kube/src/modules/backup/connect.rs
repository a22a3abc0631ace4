use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits};
use serde_json::Value;

use super::{BackupState, Site};
use crate::backup::scheduled::Owner;
use crate::lease::{self, Held};
use crate::members::strangers;
use crate::modules::cluster::params::{Backups, Hosts, Nodes};
use crate::modules::cluster::{board, etcd::is_skipped};
use crate::modules::preflight::Gathered;
use crate::selector::Selection;
use crate::{Cluster, ClusterState, KubeError, Member, Survey, etcd, health, kubeadm};

/// Reaches the control planes for a backup, and takes the Lease. It warns of whatever is unwell, and
/// goes on even without the API server. Only another run, or no control plane at all, stops it.
#[derive(Params)]
pub struct BackupConnect {
    #[param(flatten)]
    hosts: Hosts,
    /// The control planes that the run may change.
    chosen: Vec<String>,
    #[param(flatten)]
    backups: Backups,
    /// The nodes and workloads whose health is not worth a warning.
    ignore: Selection,
    /// Further such Nodes.
    unmanaged: Nodes,
    /// How long to wait for the API server, before going on without it.
    #[param(default = 30)]
    api_timeout: Duration,
}

refit_module::register!(BackupConnect);

impl Module for BackupConnect {
    const NAMES: &[&str] = &["refit.k8s.backup_connect"];
    const TRAITS: Traits = Traits::OPENING_BOARD;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if self.backups.folder().as_os_str().is_empty() {
            return Err(Failure::new("backup_dir is empty; name a folder on the jump host"));
        }
        if cx.variable("node_selector")?.is_some_and(|selector| selector.is_truthy()) {
            cx.warn(
                "node_selector does not narrow a backup, since a restore needs every control plane",
            );
        }
        let survey = self.hosts.survey(cx)?;
        cx.run_state::<ClusterState>().closing.lock().note_control_planes(&survey);
        let cluster = control_planes(survey, &self.chosen, self.api_timeout)?;
        board::show_versions(cx, cluster.members.iter().map(|it| (&it.machine.name, it.kubelet)));

        let (mut uid, mut lease) = (None, None);
        let claimed =
            cluster.api(cx).get::<Value>("/api/v1/namespaces/kube-system").and_then(|it| {
                uid = it.and_then(|it| it["metadata"]["uid"].as_str().map(str::to_owned));
                claim(cx, &cluster).map(|held| lease = held)
            });
        match &claimed {
            Ok(()) => report_health(cx, &cluster, &self.ignore.and(&self.unmanaged.0)),
            Err(refusal @ KubeError::LeaseHeld(_)) if cx.check => {
                cx.run_state::<Gathered>().refuse(refusal.to_string(), None);
            }
            Err(
                error @ (KubeError::LeaseHeld(_) | KubeError::LeaseLost(_) | KubeError::Stopped),
            ) => {
                return Err(Failure::new(error.to_string()));
            }
            Err(error) => {
                cx.warn(format!("going on without the Lease, so no old backup is removed: {error}"))
            }
        }
        let machines = etcd::control_planes(&cluster, None);
        if !cx.check {
            kubeadm::wait_until_idle(&machines, cx)?;
        }
        let nodes = cluster.members.iter().map(|member| member.node.clone()).collect();
        let site = Site {
            owner: Owner::of(machines[0], uid, nodes)?,
            folder: self.backups.folder(),
            password: self.backups.password().map(str::to_owned),
            skips_etcd: is_skipped(cx, &cluster)?,
            is_alone: claimed.is_ok(),
            lease: Mutex::new(lease),
            draft: Mutex::default(),
            faults: Mutex::default(),
            untidy: Mutex::default(),
            cluster,
        };
        *cx.run_state::<BackupState>().0.lock() = Some(Arc::new(site));
        Ok(Outcome::unchanged())
    }
}

/// As SSH alone shows them. At least one has no fault.
fn control_planes(
    survey: Survey,
    chosen: &[String],
    patience: Duration,
) -> Result<Cluster, KubeError> {
    let strangers = strangers(&survey.listed());
    if !strangers.is_empty() {
        return Err(KubeError::Mismatch(strangers));
    }
    let mut members = Vec::new();
    for (machine, identity) in survey.machines.into_iter().zip(survey.identities) {
        let name = &machine.name;
        let fault = match &identity {
            Err(error) => Some(format!("{name}: {error}")),
            Ok(_) if !chosen.contains(name) => Some(format!("{name}: --limit leaves it out")),
            Ok(own) if own.api_server.is_none() => Some(format!("{name}: it runs no API server")),
            Ok(_) => None,
        };
        let node =
            identity.map_or_else(|_| name.clone(), |it| it.certified_name.unwrap_or(it.hostname));
        let kubelet = if fault.is_none() { machine.kubelet_version() } else { None };
        members.push(Member { machine, node, is_control_plane: true, kubelet, fault });
    }
    if let Some(faults) = members.iter().map(|member| member.fault.clone()).collect() {
        return Err(KubeError::Unavailable(faults));
    }
    Ok(Cluster {
        members,
        kubectl: survey.kubectl,
        patience,
        unmanaged: Selection::default(),
        unmanaged_nodes: Vec::new(),
        unmanaged_hosts: Vec::new(),
        outsiders: Vec::new(),
    })
}

/// Unlike `refit.k8s.lease`, this keeps the note of why the last run failed: a backup at night must
/// not wipe what the operator reads in the morning.
fn claim(cx: &Context<'_>, cluster: &Cluster) -> Result<Option<Held>, KubeError> {
    if let Some(earlier) = &*cx.run_state::<ClusterState>().lease.lock() {
        return earlier.confirm(cluster.api(cx)).map(|()| None);
    }
    if !cx.check {
        return Held::take(cluster, cx).map(Some);
    }
    let rival = lease::current(cluster.api(cx))?.filter(lease::is_in_force);
    rival.map_or(Ok(None), |it| Err(KubeError::LeaseHeld(lease::describe(&it))))
}

fn report_health(cx: &Context<'_>, cluster: &Cluster, ignored: &Selection) {
    const MOST_SHOWN: usize = 5;
    match health::examine(cluster.api(cx), ignored) {
        Ok(ailments) if ailments.is_empty() => {}
        Ok(ailments) => {
            let lines: Vec<_> = ailments.iter().map(ToString::to_string).collect();
            let shown = crate::error::at_most(MOST_SHOWN, &lines).join("; ");
            cx.warn(format!("the cluster is backed up although it is not healthy: {shown}"));
        }
        Err(error) => cx.warn(format!("the cluster's health is unknown: {error}")),
    }
}
