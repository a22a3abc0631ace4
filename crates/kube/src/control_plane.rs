//! Confirming that a node's control plane runs, at the right version.

use std::collections::BTreeMap;

use super::leaders::Leaders;
use super::objects::Pod;
use super::{Api, KubeError, Version};

pub const COMPONENTS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

/// Looks at one node's static pods again and again, and remembers enough to notice restarts.
pub struct Watch<'a> {
    node: &'a str,
    version: Option<Version>,
    containers: BTreeMap<String, String>,
    leaders: Leaders,
}

impl<'a> Watch<'a> {
    pub fn new(node: &'a str, version: Option<Version>) -> Self {
        Self { node, version, containers: BTreeMap::new(), leaders: Leaders::default() }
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
        let mut missing = self.judge(&pods);
        missing.extend(self.leaders.missing(api, &pods, &all)?);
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
}

/// The version of the newest API server on any other node.
pub fn newest_elsewhere(api: Api<'_>, node: &str) -> Result<Option<Version>, KubeError> {
    Ok((api.api_servers()?.iter())
        .filter(|pod| pod.spec.node_name != node)
        .filter_map(Pod::version)
        .max())
}

pub fn oldest_api_server(api: Api<'_>) -> Result<Option<Version>, KubeError> {
    Ok(api.api_servers()?.iter().filter_map(Pod::version).min())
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
