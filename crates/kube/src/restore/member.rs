//! A control plane beside its own files in the backup.

use super::certificates::{expired, is_of_cluster};
use super::data::DataFolder;
use super::inspection::Inspected;
use super::plan::Findings;
use super::sources::Snapshot;
use super::{ControlPlane, EtcdMember};
use crate::backup::{Archive, Stored};
use crate::control_plane::COMPONENTS;
use crate::machine::MANIFESTS;
use crate::objects::Pod;
use crate::{KubeError, Machine, Version};

const PEER_URLS: &str = "initial-advertise-peer-urls";

pub struct Candidate<'a> {
    pub inspected: &'a Inspected<'a>,
    pub files: Stored,
    pub version: Version,
    /// Unless etcd is external.
    pub etcd: Option<EtcdMember>,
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
        for component in COMPONENTS {
            match archive.manifest(component)? {
                Some(pod) => pods.push(pod),
                None => return refuse(&format!("it holds no manifest of {component}")),
            }
        }
        let Some(version) = pods[0].version() else {
            return refuse("its API server's image names no version");
        };
        let etcd_pod = archive.manifest("etcd")?;
        let etcd = match etcd_pod.as_ref().map(|pod| stacked(machine, pod)).transpose()?.transpose()
        {
            Ok(etcd) => etcd,
            Err(why) => return refuse(&why),
        };
        if etcd.is_none() && machine.host.stat(&format!("{MANIFESTS}/etcd.yaml"))?.is_some() {
            return refuse("it holds no manifest of etcd");
        }

        let expired = expired(&archive, machine)?;
        if !expired.for_good.is_empty() {
            found.warnings.push(format!(
                "on {name}, these expire within a day or have expired, in the backup too: {}. \
                 The playbook renew_certificates renews them",
                expired.for_good.join(", ")
            ));
        }
        let mut kept = expired.renewed;
        for path in &files.contents.further_files {
            kept.extend(machine.host.stat(path)?.map(|_| path.clone()));
        }
        let images = etcd_pod.iter().chain(&pods).flat_map(images).collect();
        Ok(Some(Self { inspected, files, version, etcd, archive, images, kept }))
    }

    pub fn is_trusted_by(&self, other: &Inspected<'_>) -> bool {
        is_of_cluster(&self.archive, &other.authority)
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

/// The member of a static pod in the backup. The inner error says why it does not fit the machine.
fn stacked(machine: &Machine, pod: &Pod) -> Result<Result<EtcdMember, String>, KubeError> {
    let data = pod.flag("data-dir").and_then(|folder| pod.host_path(folder));
    let (Some(name), Some(peer_urls), Some(data), None) =
        (pod.flag("name"), pod.flag(PEER_URLS), data, pod.flag("wal-dir"))
    else {
        return Ok(Err(format!(
            "its etcd needs --name, --{PEER_URLS} and a --data-dir on the node, and no --wal-dir"
        )));
    };
    let current = machine.manifest("etcd").ok().flatten().unwrap_or_default();
    if let Some(now) = current.flag(PEER_URLS).filter(|now| *now != peer_urls) {
        return Ok(Err(format!("its etcd was at {peer_urls}, and is now at {now}")));
    }
    Ok(Ok(EtcdMember {
        name: name.to_owned(),
        peer_urls: peer_urls.to_owned(),
        image: images(pod).next().unwrap_or_default(),
        data: DataFolder::find(machine, &data)?,
        unit: None,
        account: None,
    }))
}

fn images(pod: &Pod) -> impl Iterator<Item = String> {
    pod.spec.containers.iter().map(|container| container.image.clone())
}
