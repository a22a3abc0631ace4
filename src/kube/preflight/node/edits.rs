//! The files that kubeadm writes anew: what it would discard, and what the rules find in them.

use super::{NodeCheck, etcd_edits, kubelet_edits};
use crate::kube::api::from_yaml;
use crate::kube::control_plane::COMPONENTS;
use crate::kube::machine::MANIFESTS;
use crate::kube::preflight::object::Object;
use crate::kube::preflight::{Finding, checks};
use crate::kube::{KubeError, manifest_edits};
use crate::yaml::Node;

const KUBELET_CONFIGURATION: &str = "/var/lib/kubelet/config.yaml";

fn manifest(component: &str) -> String {
    format!("{MANIFESTS}/{component}.yaml")
}

impl NodeCheck<'_> {
    pub(super) fn edits(&self) -> Result<Vec<Finding>, KubeError> {
        let mut findings = self.judge_file(KUBELET_CONFIGURATION)?;
        findings.extend(self.kubelet_edits()?);
        if self.member.is_control_plane {
            for component in COMPONENTS.into_iter().chain(["etcd"]) {
                findings.extend(self.judge_file(&manifest(component))?);
            }
            findings.extend(self.manifest_edits()?);
            if let Some(pod) = self.member.machine.manifest("etcd")? {
                let mut lost = etcd_edits::find(&pod, &self.stored.cluster);
                lost.retain(|edit| !self.patches.mention("etcd", edit));
                findings.extend(lost.iter().map(|edit| self.lost_edit("etcd", edit)));
            }
        }
        Ok(findings)
    }

    fn judge_file(&self, path: &str) -> Result<Vec<Finding>, KubeError> {
        let documents = self.source(path)?.as_ref().map(Node::documents).unwrap_or_default();
        Ok((documents.iter().flatten().filter_map(Object::saved))
            .flat_map(|object| self.judge.inspect(&object))
            .map(|finding| Finding { object: self.title(), ..finding })
            .collect())
    }

    fn lost_edit(&self, component: &str, what: &str) -> Finding {
        let message = format!("kubeadm would discard hand edits to {component} {what}");
        let evidence = "the cluster's configuration gives something else, and no patch mentions it";
        let finding = checks::MANIFEST_EDIT.blocker(message);
        finding.about(self.title(), evidence).in_file(manifest(component))
    }

    fn manifest_edits(&self) -> Result<Vec<Finding>, KubeError> {
        let Some(edits) = manifest_edits::find(&self.member.machine)? else {
            let finding =
                checks::NOT_CHECKED.warning("hand edits to the manifests are not looked for");
            let evidence = "kubeadm is of another minor version than the control plane";
            return Ok(vec![finding.about(self.title(), evidence)]);
        };
        let mut findings: Vec<_> = (edits.lost_flags.iter())
            .filter(|(component, flag)| !self.patches.mention(component, flag))
            .map(|(component, flag)| self.lost_edit(component, flag))
            .collect();
        if !edits.diff.is_empty() {
            let message = "the manifests differ from the cluster's configuration, and kubeadm \
                           keeps only what a patch repeats";
            let evidence = format!("`kubeadm upgrade diff` shows\n{}", edits.diff);
            findings.push(checks::MANIFEST_DRIFT.warning(message).about(self.title(), evidence));
        }
        Ok(findings)
    }

    fn kubelet_edits(&self) -> Result<Vec<Finding>, KubeError> {
        let source = self.source(KUBELET_CONFIGURATION)?;
        let Some(source) = source.filter(|_| !self.stored.kubelet.is_null()) else {
            let finding = checks::NOT_CHECKED
                .warning("hand edits to the kubelet's configuration are not looked for");
            let evidence =
                format!("{KUBELET_CONFIGURATION} or the ConfigMap kubelet-config is missing");
            return Ok(vec![finding.about(self.title(), evidence)]);
        };
        let own: serde_json::Value = from_yaml(KUBELET_CONFIGURATION, source.text())?;
        let is_patched = |setting: &String| {
            setting.split('.').all(|key| self.patches.mention("kubeletconfiguration", key))
        };
        let lost = kubelet_edits::find(&own, &self.stored.kubelet).into_iter();
        Ok((lost.filter(|setting| !is_patched(setting)))
            .map(|setting| {
                let message =
                    format!("kubeadm would discard hand edits to the kubelet's {setting}");
                (checks::KUBELET_EDIT.blocker(message))
                    .about(
                        self.title(),
                        "the ConfigMap gives something else, and no patch mentions it",
                    )
                    .in_file(KUBELET_CONFIGURATION)
            })
            .collect())
    }
}
