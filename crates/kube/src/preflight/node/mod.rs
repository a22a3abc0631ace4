//! What a node's own files show, over SSH.

mod certificates;
mod edits;
mod static_pods;
mod system;

use std::sync::Arc;

pub use edits::{Kept, Review};

use refit_value::source::Source;

use super::judge::{COMPONENTS, Flag};
use super::{Finding, Judge, checks};
use crate::edits::Site;
use crate::kubeadm::Settings;
use crate::kubelet::{KUBEADM_FLAGS, Kubelet};
use crate::{Api, KubeError, Version};

pub struct NodeCheck<'a> {
    pub judge: &'a Judge<'a>,
    pub site: Site<'a>,
    pub settings: &'a Settings,
    pub hops: &'a [Version],
    /// An earlier run left the node half upgraded. Finishing it matters more than hand edits or
    /// disk space, so those are not reported.
    pub is_halfway: bool,
    pub discards_edits: bool,
}

impl NodeCheck<'_> {
    pub fn run(&self, api: Api<'_>) -> Result<Review, KubeError> {
        let machine = &self.site.member.machine;
        let kubelet = Kubelet::on(machine)?;
        let Review { mut findings, kept } = self.edits(api, &kubelet)?;
        if self.is_halfway {
            findings.clear();
        } else {
            findings.extend(self.free_space()?);
        }
        findings.extend(self.static_pods()?);
        findings.extend(self.kubelet_flags(&kubelet).into_iter().map(|it| self.on_node(it)));
        findings.extend(self.cgroups(&kubelet)?);
        findings.extend(self.certificates()?);
        // A patch may be a file of the jump host, so these findings name no host.
        for component in COMPONENTS {
            let patches = self.site.patches.of(component);
            let flags: Vec<_> = patches.flat_map(|it| Flag::all_in_file(component, it)).collect();
            findings.extend(self.judge.removed_flags(&self.title(), &flags, false));
        }
        Ok(Review { findings, kept })
    }

    /// For what an earlier run gave kubeadm, and this one does not.
    pub fn wrong_inputs(&self, evidence: String) -> Finding {
        let finding = checks::KUBEADM_INPUTS.blocker("kubeadm would lack files that it needs");
        self.about_node(finding, evidence)
    }

    fn about_node(&self, finding: Finding, evidence: impl Into<String>) -> Finding {
        self.on_node(Finding { evidence: evidence.into(), ..finding })
    }

    /// Makes the Node the finding's object, and says that the finding's file is on that machine.
    fn on_node(&self, finding: Finding) -> Finding {
        let host = Some(self.site.member.machine.name.clone());
        Finding { object: self.title(), host, ..finding }
    }

    fn title(&self) -> String {
        format!("Node {}", self.site.member.node)
    }

    fn source(&self, path: &str) -> Result<Option<Arc<Source>>, KubeError> {
        Ok(self.site.member.machine.read(path)?.map(|text| Source::new(path, text)))
    }

    fn kubelet_flags(&self, kubelet: &Kubelet) -> Vec<Finding> {
        let judge = |source: &Arc<Source>| {
            let are_kubeadms = source.path().as_os_str() == KUBEADM_FLAGS;
            let flags = Flag::all_in_file("kubelet", source);
            self.judge.removed_flags(&self.title(), &flags, are_kubeadms)
        };
        let mut findings: Vec<_> = kubelet.files.iter().flat_map(judge).collect();
        if kubelet.files.is_empty() {
            let finding = checks::NOT_CHECKED.warning("the kubelet's flags cannot be read");
            findings.push(finding.about(self.title(), "systemd shows no unit kubelet"));
        }
        // A flag that a file has is reported there, or is kubeadm's to remove.
        let in_files: Vec<_> =
            kubelet.files.iter().flat_map(|file| Flag::all_in_file("kubelet", file)).collect();
        let known = self.judge.removed_flags(&self.title(), &in_files, false);
        let of_process = kubelet.wrapped_process().into_iter().flat_map(judge);
        findings
            .extend(of_process.filter(|it| known.iter().all(|other| other.message != it.message)));
        findings
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Minor, Rules, Span};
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
