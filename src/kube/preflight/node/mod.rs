//! What a node's own files show, over SSH.

mod certificates;
mod edits;
mod etcd_edits;
mod kubelet_edits;
mod system;

use std::sync::Arc;

use serde_json::Value;

use super::judge::{COMPONENTS, Flag};
use super::{Finding, Judge, Minor, checks};
use crate::kube::{Api, KubeError, Machine, Member};
use crate::source::Source;

const KUBEADM_FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";
const KUBELET_FLAGS: [&str; 4] = [
    "/etc/default/kubelet",
    "/etc/sysconfig/kubelet",
    "/etc/systemd/system/kubelet.service.d/*.conf",
    KUBEADM_FLAGS,
];

/// What kubeadm writes every node's files from.
pub struct Stored {
    cluster: Value,
    kubelet: Value,
}

impl Stored {
    pub fn load(api: Api<'_>, running: Option<Minor>) -> Result<Self, KubeError> {
        let mut kubelet = api.stored_configuration("kubelet-config", "kubelet")?;
        // Before 1.24 there was one for each minor version.
        if let Some(running) = running.filter(|_| kubelet.is_null()) {
            kubelet = api.stored_configuration(&format!("kubelet-config-{running}"), "kubelet")?;
        }
        let cluster = api.stored_configuration("kubeadm-config", "ClusterConfiguration")?;
        Ok(Self { cluster, kubelet })
    }
}

/// kubeadm's patches. A file's name begins with that of its target.
#[derive(Default)]
pub struct Patches(pub Vec<Arc<Source>>);

impl Patches {
    pub fn on(machine: &Machine, folder: &str) -> Result<Self, KubeError> {
        let paths = machine.host.glob(&format!("{folder}/*"))?;
        let read = |path: &String| Some(Source::new(path, machine.read(path).ok()??));
        Ok(Self(paths.iter().filter_map(read).collect()))
    }

    fn of(&self, target: &str) -> impl Iterator<Item = &Arc<Source>> {
        self.0.iter().filter(move |patch| {
            patch.path().file_name().is_some_and(|name| name.to_string_lossy().starts_with(target))
        })
    }

    fn mention(&self, target: &str, word: &str) -> bool {
        self.of(target).any(|patch| patch.text().contains(word))
    }
}

pub struct NodeCheck<'a> {
    pub judge: &'a Judge<'a>,
    pub member: &'a Member,
    pub stored: &'a Stored,
    pub patches: Patches,
    pub hops: u64,
    /// Halfway through kubeadm's work, the files and the configuration differ by design.
    pub is_halfway: bool,
    pub discards_edits: bool,
}

impl NodeCheck<'_> {
    pub fn run(&self) -> Result<Vec<Finding>, KubeError> {
        let mut findings = self.kubelet_flags()?;
        findings.extend(self.cgroups()?);
        findings.extend(self.certificates()?);
        if !self.is_halfway {
            findings.extend(self.free_space()?);
            let mut edits = self.edits()?;
            for edit in edits.iter_mut().filter(|edit| self.discards_edits && edit.blocks()) {
                edit.waive("discard_manifest_edits");
            }
            findings.extend(edits);
        }
        for finding in &mut findings {
            finding.host = Some(self.member.machine.name.clone());
        }
        for component in COMPONENTS {
            let flags = self.patches.of(component).flat_map(|it| Flag::all_in_file(component, it));
            findings.extend(self.judge.removed_flags(
                &self.title(),
                &flags.collect::<Vec<_>>(),
                false,
            ));
        }
        Ok(findings)
    }

    /// For a setting that does not fit the node: the patches' folder, or what an earlier run had.
    pub fn wrong_inputs(&self, evidence: String) -> Finding {
        let finding = checks::KUBEADM_INPUTS.blocker("kubeadm would lack files that it needs");
        Finding {
            host: Some(self.member.machine.name.clone()),
            ..finding.about(self.title(), evidence)
        }
    }

    fn title(&self) -> String {
        format!("Node {}", self.member.node)
    }

    fn source(&self, path: &str) -> Result<Option<Arc<Source>>, KubeError> {
        Ok(self.member.machine.read(path)?.map(|text| Source::new(path, text)))
    }

    fn kubelet_flags(&self) -> Result<Vec<Finding>, KubeError> {
        let mut findings = Vec::new();
        for pattern in KUBELET_FLAGS {
            for path in self.member.machine.host.glob(pattern)? {
                let Some(source) = self.source(&path)? else { continue };
                let flags = Flag::all_in_file("kubelet", &source);
                findings.extend(self.judge.removed_flags(
                    &self.title(),
                    &flags,
                    path == KUBEADM_FLAGS,
                ));
            }
        }
        Ok(findings)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Rules, Span};
    use super::*;

    #[test]
    fn finds_kubelet_flags_that_the_target_lacks() {
        let text = "# --network-plugin=cni\nKUBELET_EXTRA_ARGS=\"--cloud-config=/c --container-runtime-endpoint=x --pod-infra-container-image p\"";
        let flags = Flag::all_in_file("kubelet", &Source::new("kubelet", text));
        let rules = Rules::bundled().unwrap();
        let at = |minor, are_kubeadms| -> Vec<_> {
            let judge = Judge::new(&rules, Span { from: None, target: Minor(minor) });
            let findings = judge.removed_flags("Node w1", &flags, are_kubeadms);
            findings.into_iter().map(|finding| finding.message).collect()
        };
        let cloud = "--cloud-config is removed in 1.34";
        assert_eq!(at(33, false), [""; 0]);
        assert_eq!(at(35, false), [cloud, "--pod-infra-container-image is removed in 1.35"]);
        assert_eq!(at(35, true), [cloud]);
    }
}
