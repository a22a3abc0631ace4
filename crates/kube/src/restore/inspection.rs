//! How a machine stands before a restore. Its manifests may be what is broken, so little rests on them.

use std::collections::BTreeSet;

use super::data::DataFolder;
use super::progress::{Progress, Stage};
use super::{Binaries, EtcdMember};
use crate::machine::MANIFESTS;
use crate::{KubeError, Machine, Version};

pub struct Inspected<'a> {
    pub machine: &'a Machine,
    pub is_control_plane: bool,
    /// As its kubelet's certificate has it.
    pub node: Option<String>,
    pub authority: Vec<Vec<u8>>,
    pub has_static_pods: bool,
    pub kubeadm: Option<Version>,
    pub kubelet: Option<Version>,
    pub progress: Option<Progress>,
}

impl<'a> Inspected<'a> {
    pub fn of(machine: &'a Machine, is_control_plane: bool) -> Result<Self, KubeError> {
        let has = |component| machine.host.stat(&format!("{MANIFESTS}/{component}.yaml"));
        Ok(Self {
            machine,
            is_control_plane,
            node: machine.certified_name()?,
            authority: machine.authority()?,
            has_static_pods: has("etcd")?.is_some() || has("kube-apiserver")?.is_some(),
            kubeadm: machine.kubeadm_version(),
            kubelet: machine.kubelet_version(),
            progress: Progress::load(machine)?,
        })
    }

    pub fn name(&self) -> &'a str {
        &self.machine.name
    }

    /// What it has noted, unless it has been changed since. `version` is that of the control plane
    /// that it gets back.
    pub fn progress_with(
        &self,
        etcd: Option<&EtcdMember>,
        version: Option<Version>,
    ) -> Option<&Progress> {
        let exists = |path: &str| self.machine.host.stat(path).is_ok_and(|found| found.is_some());
        self.progress.as_ref().filter(|progress| {
            if progress.stage < Stage::Replaced {
                let folder = etcd.map_or_else(DataFolder::without_etcd, |etcd| etcd.data.clone());
                return exists(&folder.staging(&progress.attempt));
            }
            let server = || self.machine.manifest("kube-apiserver").ok().flatten()?.version();
            version.is_none_or(|version| server() == Some(version))
                && etcd.is_none_or(|etcd| exists(&format!("{}/member", etcd.data.path)))
        })
    }

    /// What to install so that it has these versions. kubectl goes with the kubelet, as in an upgrade.
    pub fn binaries(&self, kubeadm: Option<Version>, kubelet: Option<Version>) -> Binaries {
        let mut binaries = Binaries::new();
        for (wanted, found, names) in [
            (kubeadm, self.kubeadm, &["kubeadm"][..]),
            (kubelet, self.kubelet, &["kubelet", "kubectl"]),
        ] {
            if let Some(version) = wanted.filter(|_| wanted != found) {
                let entry: &mut BTreeSet<_> = binaries.entry(version).or_default();
                entry.extend(names.iter().map(ToString::to_string));
            }
        }
        binaries
    }
}
