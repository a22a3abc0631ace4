//! Whether kube-proxy finds the API where its ConfigMap says.
//!
//! It has no probe, so one that does not is Ready all the same, and keeps the rules that it found.
//! Nothing shows until pods move. A wrong address may also lie unused until the upgrade restarts it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::api::from_yaml;
use crate::objects::ConfigMap;
use crate::preflight::{Finding, checks};
use crate::{Api, KubeError};

const DAEMON_SET: &str = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy";
const CONFIG_MAP: &str = "/api/v1/namespaces/kube-system/configmaps/kube-proxy";
const CLUSTERS_AUTHORITY: &str = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";
/// A load balancer needs a moment to notice an API server that is back.
const TRIES: u32 = 4;
const PAUSE: Duration = Duration::from_secs(3);

/// With any other setting, such as a proxy, kubectl's way to the server would not be kube-proxy's.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Cluster {
    server: String,
    certificate_authority: String,
    tls_server_name: Option<String>,
}

pub fn examine(api: Api<'_>) -> Result<Option<Finding>, KubeError> {
    let mut finding = None;
    for attempt in 0..TRIES {
        if attempt > 0 {
            api.observer.sleep(PAUSE)?;
        }
        // Read each time: this waits out an outage of the API itself, which is not kube-proxy's fault.
        let Some(Cluster { server, tls_server_name, .. }) = cluster(api)? else { return Ok(None) };
        let name = tls_server_name.unwrap_or_default();
        let options = ["--server", &server, "--tls-server-name", &name];
        let Some(reason) = api.silence_at("/version", &options)? else { return Ok(None) };
        let message =
            format!("kube-proxy cannot use the API at {server}, and would not see pods move");
        finding = Some(
            checks::KUBE_PROXY.blocker(message).about("ConfigMap kube-system/kube-proxy", reason),
        );
    }
    Ok(finding)
}

/// Nothing, unless kube-proxy runs with the kubeconfig that kubeadm stores.
fn cluster(api: Api<'_>) -> Result<Option<Cluster>, KubeError> {
    let daemon_set = api.get::<Value>(DAEMON_SET)?.unwrap_or_default();
    if daemon_set["status"]["desiredNumberScheduled"].as_u64().unwrap_or(0) == 0 {
        return Ok(None);
    }
    let stored = api.get::<ConfigMap>(CONFIG_MAP)?.unwrap_or_default();
    let Some(text) = stored.data.get("kubeconfig.conf") else { return Ok(None) };
    let kubeconfig: Value = from_yaml("kube-proxy's kubeconfig.conf", text)?;
    let cluster = Cluster::deserialize(&kubeconfig["clusters"][0]["cluster"]).ok();
    Ok(cluster.filter(|it| it.certificate_authority == CLUSTERS_AUTHORITY))
}
