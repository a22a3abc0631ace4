//! Which API server a control plane's kubelet talks to: its own, or the cluster's shared endpoint.
//!
//! kubeadm switches between the two by its gate `ControlPlaneKubeletLocalMode`, and then restarts
//! the kubelet. That makes the pods of a node that is not drained yet unready. With the switch
//! already made, kubeadm has nothing to do, and it takes effect at the restart after the drain.

use refit_host::Attributes;
use serde_json::Value;

use super::api::from_yaml;
use super::{KubeError, Machine, Version};

const KUBECONFIG: &str = "/etc/kubernetes/kubelet.conf";

/// Writes the server that this kubeadm would, given the ClusterConfiguration.
pub fn switch_ahead_of(
    kubeadm: Version,
    machine: &Machine,
    cluster: &Value,
) -> Result<(), KubeError> {
    let Some(local) = machine.api_server()? else { return Ok(()) };
    let Some((from, to)) = switch(kubeadm, cluster, local) else { return Ok(()) };
    let Some(text) = machine.read(KUBECONFIG)? else { return Ok(()) };
    let kubeconfig: Value = from_yaml(KUBECONFIG, &text)?;
    let mut clusters = kubeconfig["clusters"].as_array().into_iter().flatten();
    if clusters.any(|it| it["cluster"]["server"] == from) {
        machine.host.write(KUBECONFIG, text.replace(&from, &to), Attributes::default())?;
    }
    Ok(())
}

/// The URL that kubeadm replaces, and its replacement. Any other is the site's own, and stays.
fn switch(kubeadm: Version, cluster: &Value, local: String) -> Option<(String, String)> {
    let endpoint = cluster["controlPlaneEndpoint"].as_str().filter(|it| !it.is_empty())?;
    let port = local.rsplit_once(':')?.1;
    let shared = if endpoint.parse::<std::net::Ipv6Addr>().is_ok() {
        format!("https://[{endpoint}]:{port}")
    } else if endpoint.contains(':') {
        format!("https://{endpoint}")
    } else {
        format!("https://{endpoint}:{port}")
    };
    match (cluster["featureGates"]["ControlPlaneKubeletLocalMode"].as_bool(), kubeadm.minor) {
        (Some(true), _) | (None, 33..) => Some((shared, local)),
        (Some(false), 33..) => Some((local, shared)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_switch_follows_the_gate_and_its_default() {
        const LOCAL: &str = "https://10.0.0.1:8443";
        let switch = |version: &str, endpoint: &str, gate: Option<bool>| {
            let gates = json!({"ControlPlaneKubeletLocalMode": gate});
            let cluster = json!({"controlPlaneEndpoint": endpoint, "featureGates": gates});
            switch(version.parse().unwrap(), &cluster, LOCAL.to_owned())
        };
        let pair = |from: &str, to: &str| Some((from.to_owned(), to.to_owned()));
        assert_eq!(switch("1.33.4", "api:443", None), pair("https://api:443", LOCAL));
        assert_eq!(switch("1.32.3", "api", Some(true)), pair("https://api:8443", LOCAL));
        assert_eq!(switch("1.33.4", "fd00::1", Some(false)), pair(LOCAL, "https://[fd00::1]:8443"));
        assert_eq!(switch("1.32.3", "api:443", None), None);
        assert_eq!(switch("1.33.4", "", None), None);
    }
}
