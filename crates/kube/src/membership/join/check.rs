//! What would keep a host from joining, found before anything is changed. kubeadm has more checks.

use std::time::Duration;

use serde_json::Value;

use super::note::NOTE;
use super::{Joiner, Setting, token};
use crate::cri::{Connection, Cri, CriError, kubelets_socket};
use crate::kubelet::{KUBEADM_FLAGS, Kubelet};
use crate::machine::MANIFESTS;
use crate::membership::{host_and_port, is_loopback, reset};
use crate::objects::Node;
use crate::{Api, KubeError, containerd, drain};

pub(super) const ANSWER_TIME: Duration = Duration::from_secs(10);
const KUBELET_PORT: u16 = 10250;
const BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";

impl Joiner<'_> {
    pub fn refusals(&self, api: Api<'_>, setting: &Setting<'_>) -> Result<Vec<String>, KubeError> {
        let (host, name) = (self.host(), &self.node);
        if self.note.is_none() && setting.node(name).is_some() {
            return Ok(vec![format!(
                "{host} has not joined, but there is a Node {name}. If that was its predecessor, run \
                 remove_nodes with --limit {host} first; or else name another in `join_node_name`"
            )]);
        }
        // A host that trusts another authority has been refused with the inventory.
        if self.note.is_none() && reset::is_due(self.machine)? {
            return Ok(vec![if self.machine.authority()?.is_empty() {
                format!("{host} has a kubelet.conf or an API server, and may be in another cluster")
            } else {
                format!(
                    "{host} still has the files of a node; run remove_nodes with --limit {host} first"
                )
            }]);
        }
        if self.note.is_none()
            && self.machine.host.connect("127.0.0.1", KUBELET_PORT, ANSWER_TIME).is_ok()
        {
            return Ok(vec![format!(
                "a kubelet runs on {host} already, so it may be in another cluster"
            )]);
        }
        let mut found = vec![self.runtime_fault()?, self.stale_note(api, setting)?];
        let has_address =
            |node: &&Node| node.status.addresses.iter().any(|it| it.address == self.address);
        let holder = setting.nodes().filter(|node| node.name() != name).find(has_address);
        found.push(holder.map(|node| {
            format!("{host} would join as {}, the address of Node {}", self.address, node.name())
        }));
        if !(setting.layout().is_stacked && self.is_control_plane) {
            found.push(reset::foreign_etcd(self.machine)?);
        }
        let server = setting.entrance["server"].as_str().unwrap_or_default();
        if let Some((name, port)) = host_and_port(server)
            && let Err(error) = self.machine.host.connect(&name, port, ANSWER_TIME)
        {
            found.push(Some(format!("{host} cannot reach the cluster at {server}: {error}")));
        }
        let endpoint = setting.stored.cluster["controlPlaneEndpoint"].as_str().unwrap_or_default();
        found.push((self.is_control_plane && endpoint.is_empty()).then(|| {
            format!("{host} cannot be a second control plane, since the cluster has no controlPlaneEndpoint")
        }));
        Ok(found.into_iter().flatten().collect())
    }

    pub fn socket(&self) -> Result<Option<String>, KubeError> {
        match &self.wishes.socket {
            Some(named) => Ok(Some(named.trim_start_matches("unix://").to_owned())),
            None => Ok(kubelets_socket(&*self.machine.host)?),
        }
    }

    fn runtime_fault(&self) -> Result<Option<String>, KubeError> {
        let host = self.host();
        let Some(socket) = self.socket()? else {
            return Ok(Some(format!(
                "{host} has no container runtime; start one, or set `cri_socket`"
            )));
        };
        let fault = self.ask_runtime(&socket, |runtime| runtime.pods(&[])).err();
        Ok(fault.map(|error| {
            format!("the container runtime of {host}, at {socket}, does not answer: {error}")
        }))
    }

    fn ask_runtime<T>(
        &self,
        socket: &str,
        call: impl FnOnce(Connection) -> Result<T, CriError>,
    ) -> Result<T, Box<dyn std::error::Error>> {
        Ok(call(Connection::open(&*self.machine.host, socket, ANSWER_TIME)?)?)
    }

    /// The node would become Ready, and then lose its pods again and again. From 1.31, containerd 2
    /// tells the kubelet its driver.
    pub(super) fn cgroup_fault(&self, setting: &Setting<'_>, kubelet: &Value) -> Option<String> {
        let socket = self.socket().ok()??;
        let (_, version) = self.ask_runtime(&socket, Cri::version).ok()?;
        let status = self.ask_runtime(&socket, Cri::status).ok()?;
        let is_told = setting.version.minor >= 31 && containerd::release(&version)?.major >= 2;
        let wanted = kubelet["cgroupDriver"].as_str().unwrap_or("systemd");
        let is_systemd = containerd::Settings::cgroup_driver_in_status(&status.configuration)?;
        (!is_told && is_systemd != (wanted == "systemd")).then(|| {
            format!(
                "containerd on {} has SystemdCgroup = {is_systemd}, and the kubelets' cgroup driver is {wanted}",
                self.host()
            )
        })
    }

    /// The undoing of a half-made join must not destroy a node that somebody has joined since.
    fn stale_note(&self, api: Api<'_>, setting: &Setting<'_>) -> Result<Option<String>, KubeError> {
        if self.note.is_none()
            || !setting.node(&self.node).is_some_and(Node::is_ready)
            || self.is_joined(api)?
        {
            return Ok(None);
        }
        let written =
            |path| self.machine.host.stat(path).map(|it| it.map_or(0, |it| it.modified.seconds));
        let is_later = written(KUBEADM_FLAGS)? > written(NOTE)? + token::LIFE.num_seconds();
        Ok((is_later || !drain::tenants(api, &self.node)?.is_empty()).then(|| {
            format!(
                "a join of {} did not succeed, yet its Node is in use. If the node is sound, delete {NOTE} \
                 on it; or else take it out with remove_nodes first",
                self.host()
            )
        }))
    }

    /// For a worker with no static pod. It would become Ready, and reach no Service.
    pub(super) fn proxy_fault(&self, setting: &Setting<'_>) -> Option<String> {
        let server = setting.census.proxy_server.as_ref()?;
        let (name, port) = host_and_port(server).filter(|(name, _)| is_loopback(name))?;
        self.machine.host.connect(&name, port, ANSWER_TIME).is_err().then(|| {
            format!(
                "kube-proxy uses {server}, where nothing would answer on {}; put a load balancer's \
                 static pod in its {MANIFESTS}, or name a worker that has one in `join_like`",
                self.host()
            )
        })
    }

    pub(super) fn swap_fault(&self, kubelet: &Value) -> Result<Option<String>, KubeError> {
        let has_swap = self.machine.read("/proc/swaps")?.is_some_and(|it| it.lines().count() > 1);
        let is_allowed = || -> Result<bool, KubeError> {
            let own = Kubelet::on(self.machine)?.flags();
            Ok(kubelet["failSwapOn"] == false || own.contains_key("--fail-swap-on"))
        };
        Ok((has_swap && !is_allowed()?).then(|| {
            format!("{} has swap, and the cluster's kubelets refuse to start with it", self.host())
        }))
    }
}

/// Why the cluster can take no node now.
pub fn refusals(setting: &Setting<'_>, api: Api<'_>) -> Result<Vec<String>, KubeError> {
    let mut found = Vec::new();
    for pod in api.api_servers()? {
        if let Some(version) = pod.version().filter(|it| *it != setting.version) {
            found.push(format!(
                "the API server of {} runs {version}, and the cluster is at {}; finish its upgrade first",
                pod.spec.node_name, setting.version
            ));
        }
    }
    if api.get::<Value>(&format!("{BINDINGS}/kubeadm:kubelet-bootstrap"))?.is_none() {
        found.push(
            "the ClusterRoleBinding kubeadm:kubelet-bootstrap has been deleted, so no token lets a node in".to_owned(),
        );
    }
    Ok(found)
}
