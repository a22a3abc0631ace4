//! A cluster, reached through its machines.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::kubectl::{Kubectl, Route};
use super::machine::{Identity, Machine};
use super::members::{Listed, Pairing, Place, match_nodes};
use super::objects::Node;
use super::program::in_parallel;
use super::selector::Selection;
use super::{Api, KubeError, Observer, Version};

pub const ADMIN_KUBECONFIG: &str = "/etc/kubernetes/admin.conf";

pub struct Member {
    pub machine: Machine,
    pub node: String,
    pub is_control_plane: bool,
    /// The version of its kubelet when the cluster was reached.
    pub kubelet: Option<Version>,
    /// Why the machine could not be asked who it is.
    pub fault: Option<String>,
}

/// A host of the inventory that is no Node.
pub struct Outsider {
    pub machine: Machine,
    /// The group that it is listed in.
    pub is_control_plane: bool,
    /// Why the machine could not be asked who it is.
    pub fault: Option<String>,
}

/// What members and outsiders have in common.
pub struct InventoryHost<'a> {
    pub machine: &'a Machine,
    pub is_control_plane: bool,
    pub fault: Option<&'a str>,
    pub node: Option<&'a String>,
}

pub struct Cluster {
    /// Control planes first, in the user's order.
    pub members: Vec<Member>,
    pub kubectl: Arc<Kubectl>,
    pub patience: Duration,
    /// The Nodes that are not refit's. An autoscaler may add more during the run.
    pub unmanaged: Selection,
    /// Those of them that there were at the start.
    pub unmanaged_nodes: Vec<String>,
    /// The user's names for the machines that are left out with them.
    pub unmanaged_hosts: Vec<String>,
    pub outsiders: Vec<Outsider>,
}

/// The machines, before the API server is asked anything.
pub struct Survey {
    pub machines: Vec<Machine>,
    pub identities: Vec<Result<Identity, KubeError>>,
    pub control_planes: usize,
    pub kubectl: Arc<Kubectl>,
    /// A machine that is no Node is no mistake, as when nodes are added or removed.
    pub admits_outsiders: bool,
}

impl Survey {
    /// A machine that is in both lists is a control plane.
    pub fn take(
        control_planes: Vec<Machine>,
        mut workers: Vec<Machine>,
        kubeconfig: String,
    ) -> Self {
        workers.retain(|worker| control_planes.iter().all(|other| other.name != worker.name));
        let count = control_planes.len();
        let machines: Vec<_> = control_planes.into_iter().chain(workers).collect();
        let identities = in_parallel(&machines, Machine::identity);
        let mut routes = Vec::new();
        for (machine, identity) in machines.iter().zip(&identities).take(count) {
            let Ok(identity) = identity else { continue };
            let route =
                |server| Route { name: machine.name.clone(), host: machine.host.clone(), server };
            routes.push(route(None));
            routes.extend(identity.api_server.clone().map(|server| route(Some(server))));
        }
        let kubectl = Arc::new(Kubectl::new(routes, kubeconfig));
        Self { machines, identities, control_planes: count, kubectl, admits_outsiders: false }
    }

    pub fn listed(&self) -> Vec<Listed<'_>> {
        (self.machines.iter().zip(&self.identities).enumerate())
            .map(|(index, (machine, identity))| Listed {
                name: &machine.name,
                is_control_plane: index < self.control_planes,
                identity: identity.as_ref().ok(),
            })
            .collect()
    }

    pub fn reachable_control_planes(&self) -> Vec<&Machine> {
        let all = self.machines.iter().zip(&self.identities).take(self.control_planes);
        all.filter(|(_, identity)| identity.is_ok()).map(|(machine, _)| machine).collect()
    }

    /// The workers that are those Nodes. With no Nodes known, only a host's name can tell.
    pub fn left_out(&self, nodes: &[Node], unmanaged: &Selection) -> Vec<String> {
        let hosts = self.listed();
        (hosts.iter().zip(Pairing::of(&hosts, nodes, unmanaged).left_out))
            .filter(|(host, is_out)| *is_out && !host.is_control_plane)
            .map(|(host, _)| host.name.to_owned())
            .collect()
    }

    fn faults(&self) -> impl Iterator<Item = Option<String>> {
        (self.machines.iter().zip(&self.identities)).map(|(machine, identity)| {
            identity.as_ref().err().map(|error| format!("{}: {error}", machine.name))
        })
    }
}

impl Cluster {
    pub fn open(
        survey: Survey,
        unmanaged: Selection,
        patience: Duration,
        observer: &dyn Observer,
    ) -> Result<Self, KubeError> {
        let faults: Vec<_> = survey.faults().collect();
        if let Some(all) = faults.iter().take(survey.control_planes).cloned().collect() {
            return Err(KubeError::Unavailable(all));
        }
        let nodes = Api { kubectl: &survey.kubectl, observer, patience }.nodes()?;
        let places = match_nodes(&survey.listed(), &nodes, &unmanaged, survey.admits_outsiders)
            .map_err(|error| match error {
                KubeError::Mismatch(problems) => KubeError::Mismatch(
                    problems.into_iter().chain(survey.faults().flatten()).collect(),
                ),
                other => other,
            })?;
        let kubelets: HashMap<_, _> = nodes.iter().map(|it| (it.name(), it.kubelet())).collect();
        let (mut members, mut unmanaged_hosts, mut outsiders) =
            (Vec::new(), Vec::new(), Vec::new());
        for (index, ((machine, place), fault)) in
            survey.machines.into_iter().zip(places).zip(faults).enumerate()
        {
            let is_control_plane = index < survey.control_planes;
            match place {
                Place::Node(node) => {
                    let kubelet = kubelets.get(node.as_str()).copied().flatten();
                    members.push(Member { machine, node, is_control_plane, kubelet, fault });
                }
                Place::Unmanaged => unmanaged_hosts.push(machine.name),
                Place::Outside => outsiders.push(Outsider { machine, is_control_plane, fault }),
            }
        }
        let unmanaged_nodes = (nodes.into_iter().map(|node| node.metadata))
            .filter(|node| unmanaged.includes("Node", node))
            .map(|node| node.name)
            .collect();
        let kubectl = survey.kubectl;
        Ok(Self {
            members,
            kubectl,
            patience,
            unmanaged,
            unmanaged_nodes,
            unmanaged_hosts,
            outsiders,
        })
    }

    pub fn api<'a>(&'a self, observer: &'a dyn Observer) -> Api<'a> {
        Api { kubectl: &self.kubectl, observer, patience: self.patience }
    }

    /// By the user's name for the machine.
    pub fn member(&self, name: &str) -> Result<&Member, KubeError> {
        (self.members.iter().find(|member| member.machine.name == name))
            .ok_or_else(|| KubeError::UnknownNode(name.to_owned()))
    }

    /// A member or an outsider, by the user's name for the machine.
    pub fn host(&self, name: &str) -> Result<InventoryHost<'_>, KubeError> {
        let (machine, is_control_plane, fault, node) =
            match self.outsiders.iter().find(|it| it.machine.name == name) {
                Some(it) => (&it.machine, it.is_control_plane, &it.fault, None),
                None => self
                    .member(name)
                    .map(|it| (&it.machine, it.is_control_plane, &it.fault, Some(&it.node)))?,
            };
        Ok(InventoryHost { machine, is_control_plane, fault: fault.as_deref(), node })
    }

    /// Whether kubeadm, which judges the skew of every Node, may refuse the hop for an unmanaged one.
    pub fn has_unmanaged_laggard(&self, api: Api<'_>, hop: Version) -> Result<bool, KubeError> {
        let nodes = if self.unmanaged.0.is_empty() { Vec::new() } else { api.nodes()? };
        Ok((nodes.iter().filter(|node| self.unmanaged.includes("Node", &node.metadata)))
            .any(|node| node.kubelet().is_none_or(|kubelet| kubelet.minor + 1 < hop.minor)))
    }

    pub fn reachable(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.fault.is_none())
    }
}
