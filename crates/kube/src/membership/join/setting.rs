//! The cluster, as a node that joins needs to know it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::files::Layout;
use super::{Census, Joiner, Wishes};
use crate::api::from_yaml;
use crate::edits::Stored;
use crate::membership::{find_node, host_and_port};
use crate::objects::{ConfigMap, Node};
use crate::{Api, Cluster, KubeError, Member, Version};

const CLUSTER_INFO: &str = "/api/v1/namespaces/kube-public/configmaps/cluster-info";

pub struct Setting<'a> {
    pub cluster: &'a Cluster,
    pub stored: Stored,
    pub version: Version,
    pub(super) census: Arc<Census>,
    /// The Nodes that have been read since the census, and nothing for those that are gone.
    refreshed: BTreeMap<String, Option<Node>>,
    /// The `cluster` of a kubeconfig: the endpoint and the authority.
    pub entrance: Value,
    /// The folder of the user's patches on the nodes.
    pub patches: Option<String>,
}

impl<'a> Setting<'a> {
    pub fn load(
        cluster: &'a Cluster,
        api: Api<'_>,
        census: Arc<Census>,
        patches: Option<String>,
    ) -> Result<Self, KubeError> {
        let stored = Stored::load(api)?;
        let version = (stored.cluster["kubernetesVersion"].as_str().and_then(Version::reported))
            .ok_or_else(|| {
                KubeError::unreadable("kube-system/kubeadm-config", "it names no version")
            })?;
        let info: ConfigMap = api.get(CLUSTER_INFO)?.unwrap_or_default();
        let kubeconfig: Value =
            from_yaml(CLUSTER_INFO, info.data.get("kubeconfig").map_or("", String::as_str))?;
        let entrance = kubeconfig["clusters"][0]["cluster"].clone();
        if !entrance["server"].is_string() {
            return Err(KubeError::unreadable("kube-public/cluster-info", "it names no server"));
        }
        Ok(Self { cluster, stored, version, census, refreshed: BTreeMap::new(), entrance, patches })
    }

    /// Reads anew the Nodes on which the host's join depends: its own, and the control planes.
    pub fn refresh(&mut self, api: Api<'_>, host: &str, wishes: &Wishes) -> Result<(), KubeError> {
        let members = self.cluster.members.iter();
        for member in members.filter(|it| it.is_control_plane || it.machine.name == host) {
            self.refresh_node(api, &member.node)?;
        }
        match Joiner::of(self, host, wishes.clone())? {
            Some(joiner) => self.refresh_node(api, &joiner.node),
            None => Ok(()),
        }
    }

    fn refresh_node(&mut self, api: Api<'_>, name: &str) -> Result<(), KubeError> {
        self.refreshed.insert(name.to_owned(), find_node(api, name)?);
        Ok(())
    }

    pub fn layout(&self) -> Layout<'_> {
        Layout::of(&self.stored.cluster)
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.refreshed.get(name).map_or_else(|| self.census.nodes.get(name), Option::as_ref)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let counted = self.census.nodes.values();
        (counted.filter(|node| !self.refreshed.contains_key(node.name())))
            .chain(self.refreshed.values().flatten())
    }

    fn working(&self) -> impl Iterator<Item = &'a Member> {
        self.cluster.reachable().filter(|it| self.node(&it.node).is_some_and(Node::is_ready))
    }

    pub fn control_plane(&self) -> Result<&'a Member, KubeError> {
        let none = || KubeError::Unavailable(vec!["none is Ready and can be reached".to_owned()]);
        self.working().find(|member| member.is_control_plane).ok_or_else(none)
    }

    pub fn address_of(&self, member: &Member) -> Result<String, KubeError> {
        let advertised = member.machine.api_server()?.as_deref().and_then(host_and_port);
        let reported = self.node(&member.node).and_then(|node| node.status.addresses.first());
        Ok(advertised.map(|it| it.0).or(reported.map(|it| it.address.clone())).unwrap_or_default())
    }

    /// Of workers that are set up alike, one stands for all.
    pub fn peers_of(&self, joiner: &Joiner<'_>) -> Result<Vec<&'a Member>, KubeError> {
        if let Some(host) = &joiner.wishes.like {
            return self.cluster.member(host).map(|member| vec![member]);
        }
        let is_other = |member: &&Member| member.machine.name != joiner.host();
        let mut peers = Vec::new();
        if !joiner.is_control_plane {
            let workers: Vec<_> = self.working().filter(|it| !it.is_control_plane).collect();
            for kind in self.census.kinds(&workers, self)? {
                let all = kind.iter().filter_map(|host| self.cluster.member(host).ok());
                let mut all = all.filter(is_other);
                // One may have gone down since the census.
                peers.extend(all.clone().find(|it| it.machine.kubelet_is_running()).or(all.next()));
            }
        }
        if peers.is_empty() {
            peers.extend(self.working().filter(|it| it.is_control_plane).filter(is_other));
        }
        Ok(peers)
    }
}
