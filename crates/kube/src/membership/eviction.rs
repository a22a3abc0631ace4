//! Taking a node out of etcd and out of the API. Each step may be repeated.

use std::time::Duration;

use super::host_and_port;
use crate::etcd::{Etcd, Member};
use crate::machine::MANIFESTS;
use crate::program::output;
use crate::{Api, Cluster, KubeError, Machine, etcd};

/// etcd refuses a change of its members until they have all been connected for five seconds.
const ETCD_PATIENCE: Duration = Duration::from_mins(2);
/// An API server may take a minute for its open requests, and a kubelet some time to notice.
const SHUTDOWN: Duration = Duration::from_mins(2);

/// The members as the other control planes see them. Nothing if kubeadm does not run etcd.
pub fn stacked_etcd<'a>(
    cluster: &'a Cluster,
    without: &str,
) -> Result<Option<Etcd<'a>>, KubeError> {
    let mut machines = etcd::control_planes(cluster, None);
    machines.retain(|machine| machine.name != without);
    // One that this run has reset has no manifest at all.
    for machine in &machines {
        if machine.manifest("etcd")?.is_some() {
            return Ok(Some(Etcd::ask(&machines)?));
        }
    }
    Ok(None)
}

/// The members that are not named after another host's Node.
pub fn not_anothers<'e>(
    cluster: &Cluster,
    host: &str,
    etcd: &'e Etcd<'_>,
) -> impl Iterator<Item = &'e Member> {
    let others = cluster.members.iter().filter(move |it| it.machine.name != host);
    etcd.members.iter().filter(move |member| others.clone().all(|it| it.node != member.name))
}

/// Lets the API server end while it still has its etcd, so that clients move on without an error.
pub fn stop_api_server(api: Api<'_>, machine: &Machine) -> Result<(), KubeError> {
    let Some((host, port)) = machine.api_server()?.as_deref().and_then(host_and_port) else {
        return Ok(());
    };
    output(&*machine.host, &["rm", "-f", &format!("{MANIFESTS}/kube-apiserver.yaml")])?;
    let mut look = || {
        let listens = machine.kubelet_is_running()
            && machine.host.connect(&host, port, Duration::from_secs(2)).is_ok();
        Ok(Vec::from_iter(listens.then(|| "it still takes connections".to_owned())))
    };
    // The reset ends one that outlasts the wait.
    api.wait(format!("the API server of {} to end", machine.name), SHUTDOWN)
        .try_until(&mut look)
        .map(drop)
}

/// Removes the member that `find` picks, unless that would cost the quorum.
pub fn leave_etcd(
    api: Api<'_>,
    cluster: &Cluster,
    host: &str,
    find: impl for<'e> Fn(&'e Etcd<'_>) -> Result<Option<&'e Member>, KubeError>,
) -> Result<(), KubeError> {
    let attempt = || {
        let Some(etcd) = stacked_etcd(cluster, host)? else { return Ok(Vec::new()) };
        let Some(member) = find(&etcd)? else { return Ok(Vec::new()) };
        match etcd.risk_of_removing(&[member]) {
            Some(risk) => Ok(vec![risk]),
            None => etcd.remove(member).map(|()| Vec::new()),
        }
    };
    api.wait(format!("etcd to do without {host}"), ETCD_PATIENCE).until(|| match attempt() {
        Err(KubeError::Etcd(error)) => Ok(vec![error.to_string()]),
        other => other,
    })
}

/// A kubelet that runs might register the Node again, so it must be stopped first.
pub fn delete_node(api: Api<'_>, node: &str) -> Result<(), KubeError> {
    api.delete(&format!("/api/v1/nodes/{node}"))?;
    api.wait(format!("Node {node} to be deleted"), SHUTDOWN).until(|| match api.node(node) {
        Err(KubeError::UnknownNode(_)) => Ok(Vec::new()),
        found => {
            Ok(vec![format!("it has the finalizers {}", found?.metadata.finalizers.join(", "))])
        }
    })
}

/// Once they have stopped. Kubernetes would do this within a minute, and look unhealthy until then.
pub fn delete_pods(api: Api<'_>, node: &str) -> Result<(), KubeError> {
    for pod in api.pods_on(node)? {
        api.delete(&format!("{}?gracePeriodSeconds=0", pod.path()))?;
    }
    Ok(())
}
