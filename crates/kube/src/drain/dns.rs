//! Keeping a ready pod of cluster DNS through every drain.
//!
//! A single replica gets a stand-in: one more pod from its template, which no controller owns. So
//! the Deployment is never edited, and no autoscaler or GitOps tool has anything to undo.

use std::net::Ipv4Addr;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::objects::{Labels, Meta, Pod, objects};
use crate::selector::query;
use crate::{Api, KubeError, Refusal};

const STAND_IN: &str = "refit/dns-stand-in";
/// A ReplicaSet adopts no pod that lacks it.
const TEMPLATE_HASH: &str = "pod-template-hash";

objects! {
    struct Service {
        metadata: Meta,
        spec: ServiceSpec,
    }
    struct ServiceSpec {
        selector: Labels,
        #[serde(rename = "clusterIPs")]
        cluster_ips: Vec<String>,
    }
}

/// The Services of cluster DNS: kube-dns, and whatever is at the kubelets' `clusterDNS`.
pub fn services(api: Api<'_>) -> Result<Vec<Service>, KubeError> {
    let kubelet = api.stored_configuration("kubelet-config", "kubelet")?;
    let addresses: Vec<_> = (kubelet["clusterDNS"].as_array().into_iter().flatten())
        .filter_map(Value::as_str)
        // A link-local one is a cache on each node, which asks kube-dns.
        .filter(|address| !address.parse::<Ipv4Addr>().is_ok_and(|it| it.is_link_local()))
        .collect();
    let is_asked = |it: &Service| it.spec.cluster_ips.iter().any(|ip| addresses.contains(&&**ip));
    let mut found: Vec<Service> = api.list("/api/v1/namespaces/kube-system/services")?;
    if !addresses.is_empty() && !found.iter().any(is_asked) {
        found = api.list("/api/v1/services")?;
    }
    found.retain(|it| !it.spec.selector.is_empty() && (is_asked(it) || it.is_kube_dns()));
    found.dedup_by(|a, b| {
        a.metadata.namespace == b.metadata.namespace && a.spec.selector == b.spec.selector
    });
    Ok(found)
}

pub fn is_stand_in(pod: &Pod) -> bool {
    pod.metadata.labels.contains_key(STAND_IN)
}

/// The ReplicaSet of a Deployment's pod. Only such a pod can have a stand-in.
pub fn replica_set(pod: &Pod) -> Option<&str> {
    let owner = pod.metadata.controller().filter(|owner| owner.kind == "ReplicaSet")?;
    pod.metadata.labels.contains_key(TEMPLATE_HASH).then_some(&owner.name)
}

/// Removes the stand-ins that DNS can do without, and names the others.
pub fn remove_stand_ins(api: Api<'_>) -> Result<Vec<String>, KubeError> {
    let stand_ins: Vec<Pod> = api.list(&format!("/api/v1/pods?labelSelector={STAND_IN}"))?;
    let services = if stand_ins.is_empty() { Vec::new() } else { services(api)? };
    let mut kept = Vec::new();
    for stand_in in stand_ins.iter().filter(|pod| !pod.is_terminating()) {
        let mut is_needed = false;
        for service in services.iter().filter(|service| service.selects(stand_in)) {
            is_needed |= stand_in.is_ready() && !has_other(api, &service.pods(api)?, stand_in)?;
        }
        if is_needed {
            kept.push(stand_in.metadata.id());
        } else {
            api.delete(&stand_in.path())?;
        }
    }
    Ok(kept)
}

impl Service {
    /// Kubespray names it coredns, and keeps the label.
    fn is_kube_dns(&self) -> bool {
        let Meta { name, namespace, labels, .. } = &self.metadata;
        namespace == "kube-system"
            && (name == "kube-dns" || labels.get("k8s-app").is_some_and(|app| app == "kube-dns"))
    }

    pub fn selects(&self, pod: &Pod) -> bool {
        let Meta { namespace, labels, .. } = &pod.metadata;
        *namespace == self.metadata.namespace
            && self.spec.selector.iter().all(|(key, value)| labels.get(key) == Some(value))
    }

    fn collection(&self) -> String {
        format!("/api/v1/namespaces/{}/pods", self.metadata.namespace)
    }

    fn pods(&self, api: Api<'_>) -> Result<Vec<Pod>, KubeError> {
        let mut pods: Vec<Pod> =
            api.list(&format!("{}?{}", self.collection(), query(&self.spec.selector)))?;
        pods.retain(|pod| !pod.is_terminating());
        Ok(pods)
    }

    /// Why the pod must stay for now; nothing if it may go. Starts a stand-in if it needs one.
    pub(super) fn hold(&self, api: Api<'_>, pod: &Pod) -> Result<Vec<String>, KubeError> {
        let pods = self.pods(api)?;
        let (own, others): (Vec<_>, Vec<_>) =
            pods.iter().partition(|it| it.metadata.uid == pod.metadata.uid);
        if !own.iter().any(|it| it.is_ready()) || has_other(api, &pods, pod)? {
            return Ok(Vec::new());
        }
        let mut lines = vec![format!(
            "pod {} is the last ready pod of cluster DNS, and stays until another is ready",
            pod.metadata.id()
        )];
        let (ended, coming): (Vec<&Pod>, Vec<_>) = others.iter().partition(|it| it.has_ended());
        lines.extend(coming.iter().map(|it| describe(it)));
        if let Some(failed) = ended.iter().find(|it| is_stand_in(it)) {
            api.delete(&failed.path())?;
        } else if coming.is_empty() {
            match self.start_stand_in(api, pod) {
                // The last one is still shutting down, or the ReplicaSet has just gone.
                Err(KubeError::Refused {
                    reason: Refusal::Conflict | Refusal::NotFound, ..
                }) => {}
                Err(error @ (KubeError::Refused { .. } | KubeError::Unavailable(_))) => {
                    lines.push(format!("its stand-in cannot be started: {error}"));
                }
                other => other?,
            }
        }
        Ok(lines)
    }

    fn start_stand_in(&self, api: Api<'_>, pod: &Pod) -> Result<(), KubeError> {
        let Some(owner) = replica_set(pod) else { return Ok(()) };
        let namespace = &self.metadata.namespace;
        let path = format!("/apis/apps/v1/namespaces/{namespace}/replicasets/{owner}");
        let mut set: Value = api.get(&path)?.unwrap_or_default();
        // With more replicas, the ReplicaSet is about to start another by itself.
        if set["spec"]["replicas"] != 1 {
            return Ok(());
        }
        let mut stand_in = set["spec"]["template"].take();
        (stand_in["apiVersion"], stand_in["kind"]) = (json!("v1"), json!("Pod"));
        stand_in["metadata"]["name"] = json!(format!("{}-stand-in", self.metadata.name));
        if let Some(labels) = stand_in["metadata"]["labels"].as_object_mut() {
            labels.remove(TEMPLATE_HASH);
            labels.insert(STAND_IN.to_owned(), json!("true"));
        }
        // A quota refuses with Forbidden, which would be waited for as if the server were starting.
        api.impatient().create(&self.collection(), &stand_in)
    }

    /// Removes the stand-in once a replacement serves, and until then says what it waits for.
    pub(super) fn relieve(&self, api: Api<'_>) -> Result<Vec<String>, KubeError> {
        let (stand_ins, mut pods): (Vec<_>, Vec<_>) =
            self.pods(api)?.into_iter().partition(is_stand_in);
        let Some(stand_in) = stand_ins.first() else { return Ok(Vec::new()) };
        pods.retain(|pod| !pod.has_ended());
        if has_other(api, &pods, stand_in)? {
            api.delete(&stand_in.path())?;
            return Ok(Vec::new());
        }
        // The stand-in may have taken the only place, and then serves until the node is back.
        if pods.iter().any(|pod| pod.unschedulable().is_some()) {
            return Ok(Vec::new());
        }
        let waiting = format!("pod {} serves until a replacement is ready", stand_in.metadata.id());
        Ok([waiting].into_iter().chain(pods.iter().map(describe)).collect())
    }
}

/// Whether any other of the pods serves. One whose node has just died still looks ready.
fn has_other(api: Api<'_>, pods: &[Pod], pod: &Pod) -> Result<bool, KubeError> {
    for other in pods.iter().filter(|it| it.is_ready() && it.metadata.uid != pod.metadata.uid) {
        match api.node(&other.spec.node_name) {
            Ok(node) if node.is_ready() => return Ok(true),
            Ok(_) | Err(KubeError::UnknownNode(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(false)
}

fn describe(pod: &Pod) -> String {
    format!("pod {} of cluster DNS is {}", pod.metadata.id(), pod.trouble())
}
