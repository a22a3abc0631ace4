//! Where a node's container runtime listens.

use std::sync::LazyLock;

use refit_host::{Host, HostError};
use regex::Regex;

/// Where the kubelet's endpoint is set. kubeadm 1.34 moved it from the last to the first.
const KUBELET_FILES: [&str; 3] = [
    "/var/lib/kubelet/instance-config.yaml",
    "/var/lib/kubelet/config.yaml",
    "/var/lib/kubelet/kubeadm-flags.env",
];
const USUAL_SOCKETS: [&str; 3] =
    ["/run/containerd/containerd.sock", "/run/crio/crio.sock", "/run/cri-dockerd.sock"];

/// The one that the kubelet is told to use, or else a usual one that exists.
pub fn kubelets_socket(host: &dyn Host) -> Result<Option<String>, HostError> {
    // A flag beats the configuration file.
    for file in KUBELET_FILES.iter().rev() {
        if host.stat(file)?.is_some()
            && let Some(socket) = endpoint_in(&String::from_utf8_lossy(&host.read(file)?))
        {
            return Ok(Some(socket));
        }
    }
    for socket in USUAL_SOCKETS {
        if host.stat(socket)?.is_some() {
            return Ok(Some(socket.to_owned()));
        }
    }
    Ok(None)
}

fn endpoint_in(text: &str) -> Option<String> {
    static ENDPOINT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:--container-runtime-endpoint=|containerRuntimeEndpoint: *)"?(?:unix://)?(/[^\s"']+)"#)
            .expect("the pattern is fixed")
    });
    Some(ENDPOINT.captures(text)?[1].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_endpoint_from_flags_or_configuration() {
        let flags = r#"KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix:///run/a.sock""#;
        assert_eq!(endpoint_in(flags).unwrap(), "/run/a.sock");
        assert_eq!(
            endpoint_in("containerRuntimeEndpoint: \"unix:///run/b.sock\"\n").unwrap(),
            "/run/b.sock"
        );
        assert_eq!(endpoint_in("containerRuntimeEndpoint: \"\"\ncpuManagerPolicy: /x"), None);
    }
}
