//! What a node says about itself over SSH, with no help from the API server.

use std::collections::BTreeSet;
use std::sync::Arc;

use refit_host::{Attributes, ErrorKind, FileKind, Host, HostError, Inspect, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::api::from_yaml;
use super::control_plane::COMPONENTS;
use super::membership::join::Note;
use super::objects::Pod;
use super::program::{output, text};
use super::{KubeError, Version, certificate};

pub const MANIFESTS: &str = "/etc/kubernetes/manifests";
/// A larger file in the folder is no manifest, but a snapshot or an archive.
const LARGEST_MANIFEST: u64 = 1 << 20;
const KUBELET_CERTIFICATE: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";
/// The percentages of free disk below which a kubelet removes images, and evicts pods, by default.
const DISK_THRESHOLDS: [u64; 2] = [15, 10];

#[derive(Clone)]
pub struct Machine {
    /// Its name in the inventory.
    pub name: String,
    pub host: Arc<dyn Host>,
}

/// What ties a machine to a cluster and to a Node.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub hostname: String,
    /// The Node that the kubelet's client certificate was issued for.
    pub certified_name: Option<String>,
    /// The Node that an unfinished join is making of it, until it has that certificate.
    pub joining_as: Option<String>,
    /// The certificates of the authority that the machine trusts.
    pub authority: Vec<Vec<u8>>,
    /// Where the machine's own API server listens, if it is a control plane.
    pub api_server: Option<String>,
}

impl Machine {
    /// A file's text, if it exists.
    pub fn read(&self, path: &str) -> Result<Option<String>, HostError> {
        match self.host.read(path) {
            Err(error) if error.kind() == Some(ErrorKind::NotFound) => Ok(None),
            other => other.map(|bytes| Some(text(&bytes))),
        }
    }

    /// What an earlier step or run has noted in a file of JSON, if that exists.
    pub fn read_note<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, KubeError> {
        let unreadable = |error| KubeError::unreadable(format!("{path} on {}", self.name), error);
        self.read(path)?.map(|text| serde_json::from_str(&text).map_err(unreadable)).transpose()
    }

    /// For root alone.
    pub fn write_note(&self, path: &str, note: &impl Serialize) -> Result<(), KubeError> {
        let text = serde_json::to_vec(note).map_err(|error| KubeError::unreadable(path, error))?;
        let folder = path.rsplit_once('/').map_or("/", |(folder, _)| folder);
        output(&*self.host, &["mkdir", "-p", folder])?;
        Ok(self.host.write(path, text, Attributes::with_mode(0o600))?)
    }

    /// The addresses that the machine finds for a name. One that it cannot look up stands for itself.
    pub fn resolve(&self, name: &str) -> BTreeSet<String> {
        let answer = output(&*self.host, &["getent", "ahosts", "--", name]).ok();
        let lines = answer.as_deref().unwrap_or(name).lines();
        lines.filter_map(|line| line.split_whitespace().next()).map(str::to_owned).collect()
    }

    pub fn manifest(&self, component: &str) -> Result<Option<Pod>, KubeError> {
        let path = format!("{MANIFESTS}/{component}.yaml");
        self.read(&path)?.map(|text| from_yaml(&path, &text)).transpose()
    }

    /// Each static pod, with its file. The kubelet reads every file that is not hidden, so
    /// `kube-apiserver.yaml.bak` too, and passes over what it cannot read.
    pub fn manifests(&self) -> Result<Vec<(String, Pod)>, KubeError> {
        let mut pods = Vec::new();
        for path in self.host.glob(&format!("{MANIFESTS}/[!.]*"))? {
            let file = self.host.stat(&path)?;
            if file.is_some_and(|it| it.kind == FileKind::File && it.size <= LARGEST_MANIFEST)
                && let Ok(pod) = from_yaml(&path, &self.read(&path)?.unwrap_or_default())
            {
                pods.push((path, pod));
            }
        }
        Ok(pods)
    }

    /// The version that each component's manifest names.
    pub fn control_plane_versions(&self) -> Result<Vec<(&'static str, Version)>, KubeError> {
        let version = |name| Ok(self.manifest(name)?.and_then(|pod| Some((name, pod.version()?))));
        COMPONENTS.into_iter().map(version).filter_map(Result::transpose).collect()
    }

    pub fn identity(&self) -> Result<Identity, KubeError> {
        let certified_name = self.certified_name()?;
        // A note that cannot be read is for add_nodes to report.
        let note = certified_name.is_none().then(|| Note::load(self).ok()?).flatten();
        Ok(Identity {
            hostname: self.host.session()?.uname.node.to_lowercase(),
            certified_name,
            joining_as: note.map(|it| it.node),
            authority: self.authority()?,
            api_server: self.api_server()?,
        })
    }

    /// The URL of its own API server, if it is a control plane.
    pub(super) fn api_server(&self) -> Result<Option<String>, KubeError> {
        Ok(self.manifest("kube-apiserver")?.as_ref().map(endpoint))
    }

    pub(super) fn certified_name(&self) -> Result<Option<String>, HostError> {
        let pem = self.read(KUBELET_CERTIFICATE)?.unwrap_or_default();
        Ok(certificate::all_in(&pem).first().and_then(|der| certificate::node_name(der)))
    }

    pub(super) fn authority(&self) -> Result<Vec<Vec<u8>>, HostError> {
        Ok(certificate::all_in(&self.read("/etc/kubernetes/pki/ca.crt")?.unwrap_or_default()))
    }

    pub fn kubeadm_version(&self) -> Option<Version> {
        self.version_of_kubeadm("kubeadm").ok()?
    }

    pub fn version_of_kubeadm(&self, program: &str) -> Result<Option<Version>, HostError> {
        match output(&*self.host, &[program, "version", "-o", "short"]) {
            Err(KubeError::Host(error)) if error.is_unreachable() => Err(error),
            printed => Ok(printed.ok().and_then(|text| Version::reported(&text))),
        }
    }

    pub fn kubelet_version(&self) -> Option<Version> {
        Version::reported(&output(&*self.host, &["kubelet", "--version"]).ok()?)
    }

    pub fn kubelet_is_running(&self) -> bool {
        output(&*self.host, &["systemctl", "is-active", "kubelet"]).is_ok()
    }

    /// The free space of the file system that holds `path`, or will once it is made.
    pub fn free_bytes(&self, path: &str) -> Result<u64, KubeError> {
        Ok(self.free_and_total_bytes(path)?.0)
    }

    /// How much of that can be filled without crossing one more of the kubelet's thresholds. Below
    /// them all, half of what is left.
    pub fn spare_bytes(&self, path: &str) -> Result<u64, KubeError> {
        let (free, total) = self.free_and_total_bytes(path)?;
        let mut thresholds = DISK_THRESHOLDS.into_iter().map(|percent| total / 100 * percent);
        Ok(free - thresholds.find(|threshold| *threshold < free).unwrap_or(free / 2))
    }

    fn free_and_total_bytes(&self, path: &str) -> Result<(u64, u64), KubeError> {
        let mut existing = path;
        while self.host.stat(existing)?.is_none() {
            existing = existing
                .rsplit_once('/')
                .map(|(up, _)| up)
                .filter(|up| !up.is_empty())
                .unwrap_or("/");
        }
        let [space] = self.host.ask([Request::Space { path: existing.to_owned() }])?;
        let space = space.space()?;
        let bytes = |blocks: u64| blocks.saturating_mul(space.fragment_size);
        Ok((bytes(space.blocks_available), bytes(space.blocks)))
    }

    /// The total size of the files under `path`.
    pub fn used_bytes(&self, path: &str) -> Result<u64, KubeError> {
        let entries = self.host.list(path, 8, Inspect::default())?;
        Ok(entries.iter().map(|entry| entry.metadata.size).sum())
    }
}

fn endpoint(api_server: &Pod) -> String {
    let address = api_server.flag("advertise-address").unwrap_or("127.0.0.1");
    let port = api_server.flag("secure-port").unwrap_or("6443");
    if address.contains(':') {
        format!("https://[{address}]:{port}")
    } else {
        format!("https://{address}:{port}")
    }
}
