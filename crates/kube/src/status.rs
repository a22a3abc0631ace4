//! Where a cluster and its upgrade stand. Whatever SSH alone can tell is told with the API down.

use std::time::Duration;

use serde::Serialize;

use super::cordon::Cordon;
use super::members::node_of;
use super::objects::Node;
use super::program::in_parallel;
use super::selector::Selection;
use super::upgrade::UpgradeRecord;
use super::{Api, KubeError, Machine, Survey, Unobserved, Version, backup, kubeadm, lease};

#[derive(Debug, Default, Serialize)]
pub struct Status {
    /// Why the API server could not be asked.
    pub api_fault: Option<String>,
    pub lease: Option<String>,
    pub lease_is_in_force: bool,
    pub upgrade: Option<UpgradeStatus>,
    pub nodes: Vec<NodeStatus>,
    pub unlisted_nodes: Vec<String>,
    /// What `unmanaged_nodes` leaves out: Nodes, or hosts while the API is away.
    pub unmanaged_nodes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct UpgradeStatus {
    pub target: Version,
    pub hops: Vec<Version>,
    pub started: String,
    pub started_by: String,
}

#[derive(Debug, Default, Serialize)]
pub struct NodeStatus {
    pub host: String,
    pub node: Option<String>,
    /// Why the host could not be asked.
    pub fault: Option<String>,
    pub kubeadm: Option<Version>,
    /// The installed one.
    pub kubelet: Option<Version>,
    /// The one that last reported to the API server.
    pub running_kubelet: Option<Version>,
    /// The versions in the static pod manifests, each once.
    pub control_plane: Vec<Version>,
    pub is_ready: Option<bool>,
    pub kubelet_is_running: bool,
    pub kubeadm_is_running: bool,
    pub is_unfinished: bool,
    pub cordoned_by: Option<String>,
    pub is_cordoned_by_refit: bool,
    /// refit's backups and kubeadm's own.
    pub backups: Vec<String>,
}

impl Status {
    pub fn of(survey: &Survey, unmanaged: &Selection) -> Self {
        let api = Api { kubectl: &survey.kubectl, observer: &Unobserved, patience: Duration::ZERO };
        let reachable: Vec<_> = survey.machines.iter().zip(&survey.identities).collect();
        let nodes = in_parallel(&reachable, |(machine, identity)| {
            let mut status = NodeStatus { host: machine.name.clone(), ..NodeStatus::default() };
            status.fault = match identity {
                Ok(identity) => {
                    status.node.clone_from(&identity.certified_name);
                    status.ask(machine).err().map(|error| error.to_string())
                }
                Err(error) => Some(error.to_string()),
            };
            status
        });
        let mut status = Self { nodes, ..Self::default() };
        let left_out = status.ask(api, survey, unmanaged).unwrap_or_else(|error| {
            status.api_fault = Some(error.to_string());
            status.unmanaged_nodes = survey.left_out(&[], unmanaged);
            status.unmanaged_nodes.clone()
        });
        status.nodes.retain(|node| !left_out.contains(&node.host));
        status
    }

    /// Gives the hosts that are left out.
    fn ask(
        &mut self,
        api: Api<'_>,
        survey: &Survey,
        unmanaged: &Selection,
    ) -> Result<Vec<String>, KubeError> {
        let (nodes, record, lease) =
            (api.nodes()?, UpgradeRecord::load(api)?, lease::current(api)?);
        self.lease = lease.as_ref().map(lease::describe);
        self.lease_is_in_force = lease.as_ref().is_some_and(lease::is_in_force);
        let names: Vec<_> = survey.listed().iter().map(|host| node_of(host, &nodes)).collect();
        for node in &nodes {
            let is_unmanaged = unmanaged.includes("Node", &node.metadata);
            self.unmanaged_nodes.extend(is_unmanaged.then(|| node.name().to_owned()));
            match self.nodes.iter_mut().zip(&names).find(|(_, name)| **name == Some(node.name())) {
                Some((status, _)) => status.add(node, record.as_ref()),
                None if is_unmanaged => {}
                None => self.unlisted_nodes.push(node.name().to_owned()),
            }
        }
        self.upgrade = record.map(|record| UpgradeStatus {
            target: record.target,
            hops: record.hops,
            started: record.started.format("%F %R UTC").to_string(),
            started_by: record.started_by,
        });
        Ok(survey.left_out(&nodes, unmanaged))
    }

    /// The version of an upgrade that is not finished: recorded, or else the newest of a mixture.
    pub fn unfinished_target(&self) -> Option<Version> {
        let versions = self.nodes.iter().flat_map(|node| {
            let programs = [node.kubeadm, node.kubelet, node.running_kubelet].into_iter().flatten();
            programs.chain(node.control_plane.iter().copied())
        });
        let (oldest, newest) = (versions.clone().min(), versions.max());
        self.upgrade.as_ref().map(|upgrade| upgrade.target).or(newest.filter(|_| oldest != newest))
    }
}

impl NodeStatus {
    fn ask(&mut self, machine: &Machine) -> Result<(), KubeError> {
        self.kubeadm = machine.kubeadm_version();
        self.kubelet = machine.kubelet_version();
        self.kubelet_is_running = machine.kubelet_is_running();
        self.kubeadm_is_running = kubeadm::is_running(machine)?;
        self.control_plane
            .extend(machine.control_plane_versions()?.iter().map(|(_, version)| version));
        self.control_plane.sort();
        self.control_plane.dedup();
        self.backups = [backup::on_node(machine)?, kubeadm::leftovers(machine)?].concat();
        Ok(())
    }

    fn add(&mut self, node: &Node, record: Option<&UpgradeRecord>) {
        self.node = Some(node.name().to_owned());
        self.running_kubelet = node.kubelet();
        self.is_cordoned_by_refit = Cordon::of(node).is_ours(None);
        self.is_ready = Some(node.is_ready());
        self.is_unfinished =
            record.is_some_and(|record| record.unfinished.contains_key(node.name()));
        self.cordoned_by = node.spec.unschedulable.then(|| Cordon::of(node).to_string());
    }
}
