//! The API servers' metrics. Each server counts only what it is asked itself.

use std::time::Duration;

use super::objects::Pod;
use super::program::text;
use super::{Api, KubeError};

const ENDPOINT: &str = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint";
const TIMEOUT: Duration = Duration::from_secs(30);

/// From whichever server answers.
pub fn of_any_server(api: Api<'_>) -> Result<String, KubeError> {
    Ok(text(&api.run(&["get", "--raw", "/metrics"], TIMEOUT * 2)?.stdout))
}

/// From the server itself, and not through a load balancer.
pub fn of_server(api: Api<'_>, api_server: &Pod) -> Result<String, KubeError> {
    let endpoint = api_server.metadata.annotations.get(ENDPOINT).ok_or_else(|| {
        KubeError::unreadable(
            &api_server.metadata.name,
            format!("it lacks the annotation {ENDPOINT}"),
        )
    })?;
    let server = format!("--server=https://{endpoint}");
    Ok(text(&api.impatient().run(&[&server, "get", "--raw", "/metrics"], TIMEOUT)?.stdout))
}
