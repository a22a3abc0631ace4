//! Confirming that a node's control plane runs, at the right version.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::objects::{Lease, Pod};
use super::{Api, KubeError, Version};

pub const COMPONENTS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

/// Unless they are tuned, a leader renews its Lease of fifteen seconds every two.
const USUAL_LEASE: Duration = Duration::from_secs(15);
const USUAL_RETRY: Duration = Duration::from_secs(2);
/// How many renewals in a row a leader may miss.
const MISSED_RENEWALS: u32 = 4;

/// Looks at one node's static pods again and again, and remembers enough to notice restarts.
#[derive(Clone)]
pub struct Watch<'a> {
    node: &'a str,
    version: Option<Version>,
    containers: BTreeMap<String, String>,
    /// For each elected component, the Lease's last revision and when it was seen to change.
    leaders: BTreeMap<String, (String, Option<Instant>)>,
}

impl<'a> Watch<'a> {
    pub fn new(node: &'a str, version: Option<Version>) -> Self {
        Self { node, version, containers: BTreeMap::new(), leaders: BTreeMap::new() }
    }

    /// What is still missing. An API that is away counts as that, since it is what is watched.
    pub fn missing(&mut self, api: Api<'_>) -> Result<Vec<String>, KubeError> {
        match self.look(api.impatient()) {
            Err(KubeError::Unavailable(causes)) => {
                Ok(vec![format!("the API does not answer ({})", causes.join("; "))])
            }
            other => other,
        }
    }

    fn look(&mut self, api: Api<'_>) -> Result<Vec<String>, KubeError> {
        let all = api.control_plane_pods()?;
        let pods: Vec<_> =
            all.iter().filter(|pod| pod.spec.node_name == self.node).cloned().collect();
        let (mut missing, node) = (self.judge(&pods), self.node);
        missing.extend(self.leaderless(api, &all, |pod| pod.spec.node_name == node)?);
        Ok(missing)
    }

    /// Without a controller manager, an evicted pod stays in its Service while it shuts down.
    pub fn leaderless(
        &mut self,
        api: Api<'_>,
        all: &[Pod],
        counts: impl Fn(&Pod) -> bool,
    ) -> Result<Vec<String>, KubeError> {
        let elected =
            all.iter().filter(|pod| counts(pod) && pod.flag("leader-elect") == Some("true"));
        let one_of_each: BTreeMap<_, _> = elected.map(|pod| (pod.component(), pod)).collect();
        let mut missing = Vec::new();
        for pod in one_of_each.into_values() {
            if !self.has_leader(api, pod, all)? {
                missing.push(format!("no {} has been seen to lead yet", pod.component()));
            }
        }
        Ok(missing)
    }

    fn judge(&mut self, pods: &[Pod]) -> Vec<String> {
        let mut missing: Vec<_> = (COMPONENTS.iter())
            .filter(|name| pods.iter().all(|pod| pod.component() != **name))
            .map(|name| format!("{name} has no pod"))
            .collect();
        for pod in pods {
            let name = pod.component();
            let container = pod.status.container_statuses.first();
            let id = container.map(|status| status.container_id.clone()).unwrap_or_default();
            let has_restarted =
                self.containers.insert(name.to_owned(), id.clone()).is_some_and(|old| old != id);
            if COMPONENTS.contains(&name) && self.version.is_some() && pod.version() != self.version
            {
                let image = pod.spec.containers.first().map_or("", |container| &container.image);
                missing.push(format!("{name} still runs {image}"));
            } else if !pod.is_ready() || pod.is_terminating() {
                missing.push(format!("{name} is {}", pod.trouble()));
            } else if has_restarted {
                missing.push(format!("{name} has just restarted"));
            }
        }
        missing
    }

    /// Goes by change alone, so that no two clocks are compared.
    fn has_leader(&mut self, api: Api<'_>, pod: &Pod, all: &[Pod]) -> Result<bool, KubeError> {
        let component = pod.component();
        let namespace = pod.flag("leader-elect-resource-namespace").unwrap_or("kube-system");
        let name = pod.flag("leader-elect-resource-name").unwrap_or(component);
        let path = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}");
        let Some(lease) = api.get::<Lease>(&path)? else { return Ok(true) };
        let duration = Duration::from_secs(lease.spec.lease_duration_seconds.into());
        let rivals = all.iter().filter(|other| other.component() == component);
        let silence = rivals.map(|pod| longest_silence(pod, duration)).max().unwrap_or(duration);
        let revision = lease.metadata.resource_version;
        let seen = self.leaders.entry(component.to_owned()).or_insert((revision.clone(), None));
        if seen.0 != revision {
            *seen = (revision, Some(Instant::now()));
        }
        Ok(seen.1.is_some_and(|changed| changed.elapsed() < silence))
    }
}

/// How long a Lease of this duration may go unrenewed, if the pod holds it. Whatever the retry
/// period is, as when a config file sets it, it is shorter than the Lease.
fn longest_silence(pod: &Pod, lease: Duration) -> Duration {
    let retry = match pod.flag("leader-elect-retry-period") {
        Some(period) => humantime::parse_duration(period).ok(),
        None => (lease <= USUAL_LEASE).then_some(USUAL_RETRY),
    };
    let missed = retry.map_or(lease, |retry| retry.saturating_mul(MISSED_RENEWALS).min(lease));
    missed.max(USUAL_RETRY * MISSED_RENEWALS)
}

/// The version of the newest API server on any other node.
pub fn newest_elsewhere(api: Api<'_>, node: &str) -> Result<Option<Version>, KubeError> {
    Ok((api.control_plane_pods()?.iter())
        .filter(|pod| pod.component() == "kube-apiserver" && pod.spec.node_name != node)
        .filter_map(Pod::version)
        .max())
}

pub fn oldest_api_server(api: Api<'_>) -> Result<Option<Version>, KubeError> {
    let pods = api.control_plane_pods()?;
    Ok(pods.iter().filter(|pod| pod.component() == "kube-apiserver").filter_map(Pod::version).min())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::objects::saved;
    use super::*;

    fn pod(component: &str, tag: &str, container: &str) -> Pod {
        saved(json!({
            "metadata": {"labels": {"component": component}},
            "spec": {"containers": [{"image": format!("k8s/{component}:{tag}")}]},
            "status": {
                "conditions": [{"type": "Ready", "status": "True"}],
                "containerStatuses": [{"containerID": container}],
            },
        }))
    }

    #[test]
    fn says_what_is_missing_and_notices_restarts() {
        let mut watch = Watch::new("cp1", "1.33.4".parse().ok());
        let partial =
            [pod("kube-apiserver", "v1.33.4", "a"), pod("kube-scheduler", "v1.32.3", "a")];
        assert_eq!(
            watch.judge(&partial),
            [
                "kube-controller-manager has no pod",
                "kube-scheduler still runs k8s/kube-scheduler:v1.32.3"
            ]
        );
        let mut all = COMPONENTS.map(|name| pod(name, "v1.33.4", "a")).to_vec();
        all.push(pod("etcd", "3.5.21-0", "a"));
        assert_eq!(watch.judge(&all), [""; 0]);
        all[3] = pod("etcd", "3.5.21-0", "b");
        assert_eq!(watch.judge(&all), ["etcd has just restarted"]);
    }
}
