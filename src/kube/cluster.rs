//! A cluster, reached through its machines.

use std::sync::Arc;
use std::time::Duration;

use super::kubectl::{Kubectl, Route};
use super::machine::{Identity, Machine};
use super::members::{Listed, match_nodes};
use super::program::in_parallel;
use super::{Api, KubeError, Observer};

pub const ADMIN_KUBECONFIG: &str = "/etc/kubernetes/admin.conf";

pub struct Member {
    pub machine: Machine,
    pub node: String,
    pub is_control_plane: bool,
    /// Why the machine could not be asked who it is.
    pub fault: Option<String>,
}

pub struct Cluster {
    /// Control planes first, in the user's order.
    pub members: Vec<Member>,
    pub kubectl: Arc<Kubectl>,
    pub patience: Duration,
}

/// The machines, before the API server is asked anything.
pub struct Survey {
    pub machines: Vec<Machine>,
    pub identities: Vec<Result<Identity, KubeError>>,
    pub control_planes: usize,
    pub kubectl: Arc<Kubectl>,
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
        Self { machines, identities, control_planes: count, kubectl }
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

    fn faults(&self) -> impl Iterator<Item = Option<String>> {
        (self.machines.iter().zip(&self.identities)).map(|(machine, identity)| {
            identity.as_ref().err().map(|error| format!("{}: {error}", machine.name))
        })
    }
}

impl Cluster {
    pub fn open(
        survey: Survey,
        patience: Duration,
        observer: &dyn Observer,
    ) -> Result<Self, KubeError> {
        let faults: Vec<_> = survey.faults().collect();
        if let Some(all) = faults.iter().take(survey.control_planes).cloned().collect() {
            return Err(KubeError::Unavailable(all));
        }
        let nodes = Api { kubectl: &survey.kubectl, observer, patience }.nodes()?;
        let names = match_nodes(&survey.listed(), &nodes).map_err(|error| match error {
            KubeError::Mismatch(problems) => {
                KubeError::Mismatch(problems.into_iter().chain(survey.faults().flatten()).collect())
            }
            other => other,
        })?;
        let members = (survey.machines.into_iter().zip(names).zip(faults).enumerate())
            .map(|(index, ((machine, node), fault))| Member {
                machine,
                node,
                is_control_plane: index < survey.control_planes,
                fault,
            })
            .collect();
        Ok(Self { members, kubectl: survey.kubectl, patience })
    }

    pub fn api<'a>(&'a self, observer: &'a dyn Observer) -> Api<'a> {
        Api { kubectl: &self.kubectl, observer, patience: self.patience }
    }

    /// By the user's name for the machine.
    pub fn member(&self, name: &str) -> Result<&Member, KubeError> {
        (self.members.iter().find(|member| member.machine.name == name))
            .ok_or_else(|| KubeError::UnknownNode(name.to_owned()))
    }

    pub fn reachable(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.fault.is_none())
    }
}
