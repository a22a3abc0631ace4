//! When the API will be away, if some control planes restart.

use std::collections::BTreeSet;

use refit_event::conclusion::Section;
use serde_json::Value;

use super::paragraph;
use crate::objects::Pod;
use crate::{Cluster, Member};

const MEANWHILE: &str = "Pods keep running and serving meanwhile, but kubectl, controllers and \
                         whatever else calls the API get no answer, and no pod is started or moved.";
const HOW_LONG: &str = "Expect up to two minutes each time, with short returns in between.";

pub enum Outage<'a> {
    NoRestart,
    OnlyServer(&'a Member),
    /// etcd has two members, and so no quorum without either.
    NoQuorum,
    /// `controlPlaneEndpoint` is not set.
    NoEndpoint,
    /// `controlPlaneEndpoint` leads to this control plane alone.
    NoBalancer(&'a str, &'a Member),
    Balanced(&'a str),
}

impl<'a> Outage<'a> {
    /// `configuration` is kubeadm's, and `pods` are its static pods.
    pub fn foresee(
        cluster: &'a Cluster,
        restarted: &BTreeSet<&str>,
        configuration: &'a Value,
        pods: &[Pod],
    ) -> Self {
        let servers: Vec<_> = cluster.members.iter().filter(|it| it.is_control_plane).collect();
        let endpoint = configuration["controlPlaneEndpoint"].as_str().filter(|it| !it.is_empty());
        let etcd_members = pods.iter().filter(|pod| pod.component() == "etcd").count();
        match (&servers[..], endpoint) {
            _ if restarted.is_empty() => Self::NoRestart,
            ([only], _) => Self::OnlyServer(only),
            _ if etcd_members == 2 => Self::NoQuorum,
            (_, None) => Self::NoEndpoint,
            (_, Some(endpoint)) => (only_server_behind(endpoint, &servers, pods))
                .map_or(Self::Balanced(endpoint), |server| Self::NoBalancer(endpoint, server)),
        }
    }

    pub fn gist(&self) -> String {
        match self {
            Self::NoRestart | Self::Balanced(_) => "API: stays up".to_owned(),
            Self::OnlyServer(server) | Self::NoBalancer(_, server) => {
                format!("API: away for up to 2 min whenever {} restarts", server.machine.name)
            }
            Self::NoQuorum => "API: away whenever either member of etcd restarts".to_owned(),
            Self::NoEndpoint => "API: away for each client while its server restarts".to_owned(),
        }
    }

    pub fn section(&self) -> Section {
        let text = match self {
            Self::NoRestart => "It stays up, since no control plane is changed.".to_owned(),
            Self::OnlyServer(server) => format!(
                "{} is the only control plane, so the API is away during its turn, while etcd and \
                 the API server restart. {HOW_LONG} {MEANWHILE}",
                server.machine.name
            ),
            Self::NoQuorum => format!(
                "etcd has two members, and no quorum while either restarts. So the API is away \
                 during the turn of each control plane. {HOW_LONG} {MEANWHILE}"
            ),
            Self::NoEndpoint => format!(
                "kubeadm-config has no controlPlaneEndpoint, so kubelets and clients each use one \
                 API server. They lose the API during the turn of that control plane. {HOW_LONG}"
            ),
            Self::NoBalancer(endpoint, server) => format!(
                "The controlPlaneEndpoint, {endpoint}, leads to {} alone and not to a load \
                 balancer. The kubelets and clients that use it lose the API during the turn of \
                 that control plane. {HOW_LONG}",
                server.machine.name
            ),
            Self::Balanced(endpoint) => format!(
                "It stays up, if {endpoint} sends requests only to the API servers that answer. \
                 They restart one at a time. The connections to each are cut then, and a request \
                 may fail while etcd elects a leader."
            ),
        };
        Section::new("The API", vec![paragraph(text)])
    }
}

/// A name is resolved on a control plane, since the jump host may not know it.
fn only_server_behind<'a>(
    endpoint: &str,
    servers: &[&'a Member],
    pods: &[Pod],
) -> Option<&'a Member> {
    let url = url::Url::parse(&format!("https://{endpoint}")).ok()?;
    let name = url.host_str()?.trim_matches(['[', ']']);
    if let Some(named) = servers.iter().find(|server| server.node == name) {
        return Some(named);
    }
    let resolver = &servers.iter().find(|server| server.fault.is_none())?.machine;
    let addresses = resolver.resolve(name);
    let mut behind = pods.iter().filter(|pod| {
        pod.component() == "kube-apiserver"
            && pod.flag("advertise-address").is_some_and(|own| addresses.contains(own))
    });
    let only = behind.next().filter(|_| behind.next().is_none())?;
    servers.iter().copied().find(|server| server.node == only.spec.node_name)
}
