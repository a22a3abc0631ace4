//! What a node keeps while it is upgraded, so that a re-run can still tell its edits.
//!
//! It is a private file on the node, not part of the cluster's record: a flag may hold a password.

use std::collections::{BTreeMap, BTreeSet};

use refit_host::Attributes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::compare::name_of;
use super::render::Defaults;
use super::tree::{Path, at, is_same};
use super::{Bindings, read_target, title_of};
use crate::kubelet::Kubelet;
use crate::program::output;
use crate::{KubeError, Machine, Version};

pub const NOTE: &str = "/var/lib/refit/edits.json";

/// For each of kubeadm's targets, the edited settings and two spellings of each value.
pub type Expected = BTreeMap<String, Vec<(Path, [Option<Value>; 2])>>;

#[derive(Default, Serialize, Deserialize)]
pub struct Note {
    /// What each kubeadm that the node has had would write. The old one is gone once it is needed.
    pub(super) defaults: BTreeMap<Version, Defaults>,
    pub(super) expected: Expected,
    kubelet_flags: BTreeSet<String>,
    /// Of the kubelet's unit files, which a package resets.
    modes: BTreeMap<String, u32>,
    /// As they were before the node's kubeadm first ran.
    pub bindings: Option<Bindings>,
}

impl Note {
    pub fn load(machine: &Machine) -> Result<Self, KubeError> {
        Ok(machine.read_note(NOTE)?.unwrap_or_default())
    }

    pub fn expect_flags_of(&mut self, kubelet: &Kubelet) {
        self.kubelet_flags = kubelet.lasting_flags();
    }

    /// A re-run keeps what the first run found.
    pub fn keep_modes_of(&mut self, kubelet: &Kubelet, machine: &Machine) -> Result<(), KubeError> {
        for path in kubelet.files.iter().map(|file| file.path().to_string_lossy().into_owned()) {
            if let Some(file) = machine.host.stat(&path)? {
                self.modes.entry(path).or_insert(file.mode & 0o777);
            }
        }
        Ok(())
    }

    pub fn put_back_modes(&self, machine: &Machine) -> Result<(), KubeError> {
        for (path, mode) in &self.modes {
            if machine.host.stat(path)?.is_some_and(|file| file.mode & 0o777 != *mode) {
                let attributes = Attributes::with_mode(*mode);
                machine.host.set_attributes(path, attributes, true)?;
            }
        }
        Ok(())
    }

    pub fn save(&self, machine: &Machine) -> Result<(), KubeError> {
        machine.write_note(NOTE, self)
    }

    pub fn remove(machine: &Machine) -> Result<(), KubeError> {
        output(&*machine.host, &["rm", "-f", NOTE]).map(drop)
    }

    pub fn expect_no_edits(&mut self) {
        self.expected.clear();
    }

    /// The edits that the node no longer has, such as `kube-apiserver: --audit-log-path`.
    pub fn lost_from(&self, machine: &Machine) -> Result<Vec<String>, KubeError> {
        let mut lost = Vec::new();
        for (target, settings) in &self.expected {
            let object = read_target(machine, "", target)?.unwrap_or_default();
            let changed = settings.iter().filter(|(path, spellings)| {
                !spellings.iter().any(|it| is_same(at(&object, path), it.as_ref()))
            });
            lost.extend(
                changed.map(|(path, _)| format!("{}: {}", title_of(target), name_of(path))),
            );
        }
        if let Some(flags) = Kubelet::on(machine)?.running_flags() {
            lost.extend(self.kubelet_flags.difference(&flags).map(|it| format!("kubelet: {it}")));
        }
        lost.dedup();
        Ok(lost)
    }
}
