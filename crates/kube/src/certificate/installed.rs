//! The certificates that kubeadm and the kubelet keep on a machine.

use std::path::Path;

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::{first_in, not_after};
use crate::api::from_yaml;
use crate::{KubeError, Machine};

const KUBERNETES: &str = "/etc/kubernetes";
pub const KUBELET_KUBECONFIG: &str = "/etc/kubernetes/kubelet.conf";

const AUTHORITIES: [&str; 3] = ["ca", "front-proxy-ca", "etcd/ca"];
/// Each file without `.crt`, and the authority that signs it.
const LEAVES: [(&str, &str); 11] = [
    ("admin.conf", "ca"),
    ("super-admin.conf", "ca"),
    ("controller-manager.conf", "ca"),
    ("scheduler.conf", "ca"),
    ("apiserver", "ca"),
    ("apiserver-kubelet-client", "ca"),
    ("front-proxy-client", "front-proxy-ca"),
    ("apiserver-etcd-client", "etcd/ca"),
    ("etcd/server", "etcd/ca"),
    ("etcd/peer", "etcd/ca"),
    ("etcd/healthcheck-client", "etcd/ca"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Authority,
    /// One that `kubeadm certs renew` knows, with its authority's file without `.crt`.
    Leaf {
        authority: &'static str,
    },
    /// The kubelet's client certificate. It rotates that by itself for as long as it is valid.
    Kubelet,
}

#[derive(Clone, Debug)]
pub struct Installed {
    /// As kubeadm calls it, such as `etcd-peer` or `admin.conf`. The kubelet's is `kubelet`.
    pub name: String,
    pub path: String,
    pub kind: Kind,
    /// Empty if the file holds no certificate.
    pub der: Vec<u8>,
}

impl Installed {
    /// Nothing if the certificate cannot be read.
    pub fn end(&self) -> Option<DateTime<Utc>> {
        not_after(&self.der).ok()
    }

    pub fn has_expired(&self) -> bool {
        self.end().is_some_and(|end| end <= Utc::now())
    }
}

/// kubeadm's `certificatesDir`, as the API server's manifest shows it.
pub fn folder_on(machine: &Machine) -> Result<String, KubeError> {
    let server = machine.manifest("kube-apiserver")?.unwrap_or_default();
    let folder = server.flag("tls-cert-file").and_then(|it| it.strip_suffix("/apiserver.crt"));
    Ok(folder.map_or_else(|| format!("{KUBERNETES}/pki"), str::to_owned))
}

/// Those that exist. A worker has the cluster's authority and the kubelet's.
pub fn installed_on(machine: &Machine) -> Result<Vec<Installed>, KubeError> {
    let folder = folder_on(machine)?;
    let is_control_plane = machine.host.stat(&format!("{folder}/apiserver.crt"))?.is_some();
    let authorities = AUTHORITIES.map(|file| (file, Kind::Authority));
    let leaves = LEAVES.map(|(file, authority)| (file, Kind::Leaf { authority }));
    let wanted = authorities.into_iter().chain(leaves);
    let mut found = Vec::new();
    for (file, kind) in wanted.filter(|(file, _)| is_control_plane || *file == "ca") {
        let path = match file.rsplit_once('.') {
            Some(_) => format!("{KUBERNETES}/{file}"),
            None => format!("{folder}/{file}.crt"),
        };
        found.extend(read(machine, &file.replace('/', "-"), path, kind)?);
    }
    found.extend(read(machine, "kubelet", KUBELET_KUBECONFIG.to_owned(), Kind::Kubelet)?);
    Ok(found)
}

/// A kubeconfig may name the certificate's file instead, or log in without one.
fn read(
    machine: &Machine,
    name: &str,
    path: String,
    kind: Kind,
) -> Result<Option<Installed>, KubeError> {
    let Some(text) = machine.read(&path)? else { return Ok(None) };
    let (path, text) = match from_yaml::<Value>(&path, &text) {
        Ok(kubeconfig) if kubeconfig["users"].is_array() => {
            let user = &kubeconfig["users"][0]["user"];
            match user["client-certificate"].as_str() {
                _ if user["client-certificate-data"].is_string() => (path, text),
                Some(file) => {
                    let file = Path::new(KUBERNETES).join(file).display().to_string();
                    let text = machine.read(&file)?.unwrap_or_default();
                    (file, text)
                }
                None => return Ok(None),
            }
        }
        _ => (path, text),
    };
    let der = first_in(&text).unwrap_or_default();
    Ok(Some(Installed { name: name.to_owned(), path, kind, der }))
}
