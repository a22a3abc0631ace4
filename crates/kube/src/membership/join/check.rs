//! What would keep a host from joining, found before anything is changed. kubeadm has more checks.

use std::time::Duration;

use super::{Joiner, Setting};
use crate::cri::{Cri, kubelets_socket};
use crate::kubelet::Kubelet;
use crate::membership::{host_and_port, reset};
use crate::{Api, KubeError};

const ANSWER_TIME: Duration = Duration::from_secs(10);
const BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";

impl Joiner<'_> {
    pub fn refusals(&self, setting: &Setting<'_>) -> Result<Vec<String>, KubeError> {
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
        let mut found = vec![self.runtime_fault()?, self.swap_fault(setting)?];
        if !setting.layout().is_stacked {
            found.push(reset::foreign_keys(self.machine)?);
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
        let ask = || -> Result<_, Box<dyn std::error::Error>> {
            let mut stream = self.machine.host.connect_unix(&socket)?;
            stream.set_read_timeout(Some(ANSWER_TIME))?;
            Ok(Cri(stream).pods(&[])?)
        };
        Ok(ask().err().map(|error| {
            format!("the container runtime of {host}, at {socket}, does not answer: {error}")
        }))
    }

    fn swap_fault(&self, setting: &Setting<'_>) -> Result<Option<String>, KubeError> {
        let has_swap = self.machine.read("/proc/swaps")?.is_some_and(|it| it.lines().count() > 1);
        let is_allowed = || -> Result<bool, KubeError> {
            let own = Kubelet::on(self.machine)?.flags();
            Ok(setting.stored.kubelet["failSwapOn"] == false || own.contains_key("--fail-swap-on"))
        };
        Ok((has_swap && !is_allowed()?).then(|| {
            format!("{} has swap, and the cluster's kubelets refuse to start with it", self.host())
        }))
    }
}

/// Why the cluster can take no node now.
pub fn refusals(setting: &Setting<'_>, api: Api<'_>) -> Result<Vec<String>, KubeError> {
    let mut found = Vec::new();
    for pod in api.control_plane_pods()? {
        if let Some(version) =
            pod.version().filter(|it| pod.component() == "kube-apiserver" && *it != setting.version)
        {
            found.push(format!(
                "the API server of {} runs {version}, and the cluster is at {}; finish its upgrade first",
                pod.spec.node_name, setting.version
            ));
        }
    }
    if api.get::<serde_json::Value>(&format!("{BINDINGS}/kubeadm:kubelet-bootstrap"))?.is_none() {
        found.push(
            "the ClusterRoleBinding kubeadm:kubelet-bootstrap has been deleted, so no token lets a node in".to_owned(),
        );
    }
    Ok(found)
}
