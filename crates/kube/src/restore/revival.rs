//! All that a restore asks of the API.
//!
//! The snapshot shows every Node and pod as it was then, most likely Ready. So only what is seen to
//! change counts as a sign of life.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Part;
use crate::control_plane::Watch;
use crate::etcd::{self, Etcd, Member};
use crate::objects::Lease;
use crate::program::text;
use crate::selector::Selection;
use crate::upgrade::UpgradeRecord;
use crate::{Api, KubeError, Survey, cordon, lease};

pub const NODE_LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
const BRIEFLY: &str = "--request-timeout=3s";
const BRIEF_CALL: Duration = Duration::from_secs(10);

/// Refuses to pull the cluster from under a run that holds the Lease, if an API server can tell.
pub fn refuse_rival(api: Api<'_>) -> Result<(), KubeError> {
    let answer = api.impatient().run(&["get", "--raw", lease::PATH, BRIEFLY], BRIEF_CALL);
    let found = answer.ok().and_then(|answer| serde_json::from_slice::<Lease>(&answer.stdout).ok());
    match found.filter(lease::is_in_force) {
        Some(held) => Err(KubeError::LeaseHeld(lease::describe(&held))),
        None => Ok(()),
    }
}

/// Whether the API server at this URL says that it is ready.
pub fn is_ready(api: Api<'_>, server: &str) -> bool {
    let question = ["get", "--raw", "/readyz", BRIEFLY, &format!("--server={server}")];
    api.impatient().run(&question, BRIEF_CALL).is_ok()
}

/// Asks each API server at its own address, since a load balancer would hide one that is down.
pub fn await_servers(api: Api<'_>, survey: &Survey, timeout: Duration) -> Result<(), KubeError> {
    api.wait("the API servers", timeout).until(|| {
        let is_ready = |server: &String| is_ready(api, server);
        Ok((survey.listed().iter())
            .filter(|host| {
                !host.identity.and_then(|own| own.api_server.as_ref()).is_some_and(is_ready)
            })
            .map(|host| format!("that of {} is not ready", host.name))
            .collect())
    })
}

/// The API servers need only a quorum, and so would hide a member that did not start.
pub fn await_external_etcd(
    api: Api<'_>,
    survey: &Survey,
    timeout: Duration,
) -> Result<(), KubeError> {
    let control_planes: Vec<_> = survey.machines.iter().take(survey.control_planes).collect();
    if !control_planes.first().map_or(Ok(false), |first| etcd::is_external(first))? {
        return Ok(());
    }
    api.wait("etcd's members", timeout).until(|| match Etcd::ask(&control_planes) {
        Ok(etcd) => Ok(etcd.members.iter().filter_map(Member::ailment).collect()),
        Err(error) => Ok(error.causes),
    })
}

/// Removes the Lease, the record and the cordons of the upgrade that took the snapshot.
pub fn forget_upgrade(api: Api<'_>) -> Result<(), KubeError> {
    api.delete(lease::PATH)?;
    UpgradeRecord::delete(api)?;
    for node in api.nodes()?.iter().filter(|node| node.spec.unschedulable) {
        cordon::uncordon(api, node.name(), Some(cordon::UPGRADE))?;
    }
    Ok(())
}

/// Waits until each kubelet has reported, and the static pods have run for `steady`.
pub fn await_nodes(
    api: Api<'_>,
    parts: &[Part],
    ignored: &Selection,
    timeout: Duration,
    steady: Duration,
) -> Result<(), KubeError> {
    let heartbeats = || -> Result<BTreeMap<_, _>, KubeError> {
        let leases = api.list::<Lease>(NODE_LEASES)?.into_iter();
        Ok(leases.map(|lease| (lease.metadata.name, lease.spec.renew_time)).collect())
    };
    let before = heartbeats()?;
    let mut watches: Vec<_> = (parts.iter())
        .filter_map(|part| Some((part, part.control_plane.as_ref()?.version)))
        .map(|(part, version)| (&part.node, Watch::new(&part.node, Some(version))))
        .collect();
    api.wait("the kubelets", timeout).until(|| {
        let (now, nodes) = (heartbeats()?, api.nodes()?);
        let lacks = |Part { node: name, .. }: &Part| match nodes
            .iter()
            .find(|node| node.name() == name)
        {
            Some(node) if ignored.includes("Node", &node.metadata) => None,
            _ if now.get(name) == before.get(name) => Some(format!("{name} has not reported yet")),
            Some(node) if node.is_ready() => None,
            _ => Some(format!("{name} is not Ready")),
        };
        Ok(parts.iter().filter(|part| !part.is_etcd_only).filter_map(lacks).collect())
    })?;
    api.wait("the static pods", timeout).steady_for(steady).until(|| {
        let mut missing = Vec::new();
        for (node, watch) in &mut watches {
            missing.extend(watch.missing(api)?.iter().map(|line| format!("on {node}, {line}")));
        }
        Ok(missing)
    })
}

/// For an etcd whose revision went back: its old clients wait for a revision that is yet to come,
/// and miss all until then. Gives what was restarted.
pub fn restart_system_watchers(api: Api<'_>) -> Result<Vec<String>, KubeError> {
    let in_system = |words: &[&str]| {
        api.run(&[words, &["--namespace=kube-system"]].concat(), Duration::from_mins(1))
    };
    let listed = text(&in_system(&["get", "daemonsets,deployments", "--output=name"])?.stdout);
    let restarted_at = chrono::Utc::now().to_rfc3339();
    // What `kubectl rollout restart` does, except that this can be repeated and takes paused ones.
    let annotations = serde_json::json!({"kubectl.kubernetes.io/restartedAt": restarted_at});
    let patch =
        serde_json::json!({"spec": {"template": {"metadata": {"annotations": annotations}}}});
    for name in listed.lines() {
        in_system(&[
            "patch",
            name,
            "--type=merge",
            "--field-manager=refit",
            "-p",
            &patch.to_string(),
        ])?;
    }
    Ok(listed.lines().map(str::to_owned).collect())
}
