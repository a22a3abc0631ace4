//! A node's cgroups and disks.

use serde_json::Value;

use super::NodeCheck;
use crate::api::from_yaml;
use crate::kubeadm::LEFTOVERS;
use crate::kubelet::{self, Kubelet};
use crate::preflight::{Finding, Minor, checks};
use crate::{KubeError, backup};

const FIRST_WITHOUT_CGROUP_V1: Minor = Minor(35);
const SPARE_BYTES: u64 = 256 << 20;
const IMAGE_FOLDERS: [&str; 2] = ["/var/lib/containerd", "/var/lib/containers"];
/// About what one version's images and binaries take.
const BYTES_A_HOP: u64 = 1 << 30;

impl NodeCheck<'_> {
    /// Staying on cgroup v1 takes the consent of both the kubelet and kubeadm.
    pub(super) fn cgroups(&self, kubelet: &Kubelet) -> Result<Option<Finding>, KubeError> {
        let (member, path) = (self.site.member, kubelet.configuration());
        if self.judge.span.target < FIRST_WITHOUT_CGROUP_V1
            || member.machine.host.stat("/sys/fs/cgroup/cgroup.controllers")?.is_some()
        {
            return Ok(None);
        }
        let own: Value = from_yaml(&path, &member.machine.read(&path)?.unwrap_or_default())?;
        let is_rewritten = path == kubelet::CONFIGURATION;
        let is_allowed = (own["failCgroupV1"] == false && !(is_rewritten && self.discards_edits))
            || (is_rewritten && self.site.stored.kubelet["failCgroupV1"] == false);
        let message = if !is_allowed {
            "the kubelet refuses cgroup v1 from 1.35"
        } else if !self.settings.ignores(member, "SystemVerification") {
            "kubeadm's check SystemVerification refuses cgroup v1 from 1.35"
        } else {
            return Ok(None);
        };
        let finding = checks::CGROUP_V1.blocker(message);
        Ok(Some(self.about_node(finding, "/sys/fs/cgroup is of version 1")))
    }

    pub(super) fn free_space(&self) -> Result<Vec<Finding>, KubeError> {
        let machine = &self.site.member.machine;
        let (hops, mut needs) = (self.hops.len() as u64, Vec::new());
        for folder in IMAGE_FOLDERS {
            if machine.host.stat(folder)?.is_some() {
                let finding =
                    checks::FREE_DISK.warning("the disk may be too full for the new images");
                let fix = "free some space; `crictl rmi --prune` removes unused images".to_owned();
                needs.push((folder, BYTES_A_HOP * hops, Finding { fix, ..finding }));
            }
        }
        // Each hop leaves two copies of etcd's data on a control plane: kubeadm's and the backup.
        let data = machine.manifest("etcd")?.and_then(|pod| pod.host_path(pod.flag("data-dir")?));
        if let Some(data) = data {
            let copies = machine.used_bytes(&data)?.saturating_mul(2 * hops);
            let finding = checks::FREE_DISK.blocker("the disk is too full for the copies of etcd");
            let fix = "free some space; `prune_backups` removes old copies of etcd".to_owned();
            let finding = Finding { fix, ..finding };
            needs.extend(
                [LEFTOVERS, backup::NODE_FOLDER]
                    .map(|folder| (folder, copies.saturating_add(SPARE_BYTES), finding.clone())),
            );
        }
        let mut findings = Vec::new();
        for (folder, needed, finding) in needs {
            let free = machine.free_bytes(folder)?;
            if free < needed {
                let (free, needed) = (free >> 20, needed >> 20);
                let evidence = format!("{folder} has {free} MiB free, and needs {needed} MiB");
                findings.push(self.about_node(finding, evidence));
            }
        }
        Ok(findings)
    }
}
