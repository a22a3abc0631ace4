//! A control plane beside its own files in the backup.

use super::certificates::{expired, is_of_cluster};
use super::data::DataFolder;
use super::inspection::Inspected;
use super::plan::Findings;
use super::progress::{Progress, Stage};
use super::sources::Snapshot;
use super::{ControlPlane, EtcdMember};
use crate::kube::backup::{Archive, Stored};
use crate::kube::control_plane::COMPONENTS;
use crate::kube::objects::Pod;
use crate::kube::{KubeError, Version};

const PEER_URLS: &str = "initial-advertise-peer-urls";
/// etcd sets aside two log files of 64 MB as it starts.
const SPARE_BYTES: u64 = 256 << 20;

pub struct Candidate<'a> {
    pub inspected: &'a Inspected<'a>,
    pub files: Stored,
    pub version: Version,
    pub etcd: EtcdMember,
    archive: Archive,
    images: Vec<String>,
    kept: Vec<String>,
}

impl<'a> Candidate<'a> {
    /// Nothing, and a blocker, if the files do not fit the machine.
    pub fn of(
        inspected: &'a Inspected<'a>,
        files: Stored,
        archive: Archive,
        found: &mut Findings,
    ) -> Result<Option<Self>, KubeError> {
        let (machine, name) = (inspected.machine, inspected.name());
        let mut refuse = |why: &str| {
            found.blockers.push(format!("{files} does not fit {name}: {why}"));
            Ok(None)
        };
        if !is_of_cluster(&archive, &inspected.authority) {
            return refuse("it is of another cluster, with another certificate authority");
        }
        let mut pods = Vec::new();
        for component in ["etcd"].into_iter().chain(COMPONENTS) {
            match archive.manifest(component)? {
                Some(pod) => pods.push(pod),
                None => return refuse(&format!("it holds no manifest of {component}")),
            }
        }
        let (etcd, server) = (&pods[0], &pods[1]);
        let Some(version) = server.version() else {
            return refuse("its API server's image names no version");
        };
        let data = etcd.flag("data-dir").and_then(|folder| etcd.host_path(folder));
        let (Some(member), Some(peer_urls), Some(data), None) =
            (etcd.flag("name"), etcd.flag(PEER_URLS), data, etcd.flag("wal-dir"))
        else {
            return refuse(&format!(
                "its etcd needs --name, --{PEER_URLS} and a --data-dir on the node, and no --wal-dir"
            ));
        };
        let current = machine.manifest("etcd").ok().flatten().unwrap_or_default();
        if let Some(now) = current.flag(PEER_URLS).filter(|now| *now != peer_urls) {
            return refuse(&format!("its etcd was at {peer_urls}, and is now at {now}"));
        }

        let expired = expired(&archive, machine)?;
        if !expired.for_good.is_empty() {
            found.warnings.push(format!(
                "on {name}, these expire within a day or have expired, in the backup too: {}. \
                 `kubeadm certs renew all` renews them",
                expired.for_good.join(", ")
            ));
        }
        let etcd = EtcdMember {
            name: member.to_owned(),
            peer_urls: peer_urls.to_owned(),
            image: images(etcd).next().unwrap_or_default(),
            data: DataFolder::find(machine, &data)?,
        };
        let images = pods.iter().flat_map(images).collect();
        Ok(Some(Self { inspected, files, version, etcd, archive, images, kept: expired.renewed }))
    }

    pub fn is_trusted_by(&self, other: &Inspected<'_>) -> bool {
        is_of_cluster(&self.archive, &other.authority)
    }

    /// Its entries in etcd's `--initial-cluster`.
    pub fn peers(&self) -> impl Iterator<Item = String> {
        self.etcd.peer_urls.split(',').map(|url| format!("{}={url}", self.etcd.name))
    }

    /// What the machine has noted, unless it has been changed since.
    pub fn progress(&self) -> Option<&Progress> {
        let machine = self.inspected.machine;
        let exists = |path: &str| machine.host.stat(path).is_ok_and(|found| found.is_some());
        self.inspected.progress.as_ref().filter(|progress| {
            if progress.stage < Stage::Replaced {
                return exists(&self.etcd.data.staging(&progress.attempt));
            }
            let server = machine.manifest("kube-apiserver").ok().flatten();
            server.and_then(|pod| pod.version()) == Some(self.version)
                && exists(&format!("{}/member", self.etcd.data.path))
        })
    }

    /// The snapshot and the data that is made of it lie beside the current data.
    pub fn check_space(&self, snapshot: u64, found: &mut Findings) -> Result<(), KubeError> {
        let folder = &self.etcd.data.path;
        let (free, needed) =
            (self.inspected.machine.free_bytes(folder)?, 2 * snapshot + SPARE_BYTES);
        if free < needed {
            let (name, free, needed) = (self.inspected.name(), free >> 20, needed >> 20);
            found
                .blockers
                .push(format!("{name} has {free} MiB free for {folder}, and needs {needed} MiB"));
        }
        Ok(())
    }

    pub fn planned(&self, snapshot: &Snapshot) -> ControlPlane {
        ControlPlane {
            version: self.version,
            images: self.images.clone(),
            etcd: self.etcd.clone(),
            snapshot: snapshot.copy.clone(),
            files: self.files.clone(),
            roots: self.archive.roots(),
            kept: self.kept.clone(),
        }
    }
}

fn images(pod: &Pod) -> impl Iterator<Item = String> {
    pod.spec.containers.iter().map(|container| container.image.clone())
}
