//! What would go wrong with a control plane's static pods, whatever is done with their edits.

use std::collections::HashMap;

use super::NodeCheck;
use crate::KubeError;
use crate::edits::{STATIC_PODS, file_of};
use crate::preflight::{Finding, checks};

const USUAL_DATA: &str = "/var/lib/etcd";

impl NodeCheck<'_> {
    pub(super) fn static_pods(&self) -> Result<Vec<Finding>, KubeError> {
        if !self.site.member.is_control_plane {
            return Ok(Vec::new());
        }
        let mut findings = self.duplicate_manifests()?;
        findings.extend(self.moved_etcd_data()?);
        findings.extend(self.forced_pulls()?);
        Ok(findings)
    }

    fn duplicate_manifests(&self) -> Result<Vec<Finding>, KubeError> {
        let machine = &self.site.member.machine;
        let own: HashMap<_, _> = STATIC_PODS.into_iter().map(|pod| (pod, file_of(pod))).collect();
        let mut findings = Vec::new();
        for (path, pod) in machine.manifests()? {
            let name = &pod.metadata.name;
            if pod.metadata.namespace == "kube-system"
                && own.get(name.as_str()).is_some_and(|own| *own != path)
            {
                let finding =
                    checks::DUPLICATE_MANIFEST.blocker(format!("another file defines {name}"));
                let evidence = "the kubelet may run it in place of the one that kubeadm writes";
                findings.push(self.about_node(finding, evidence).in_file(path));
            }
        }
        Ok(findings)
    }

    fn moved_etcd_data(&self) -> Result<Option<Finding>, KubeError> {
        let Some(etcd) = self.site.member.machine.manifest("etcd")? else { return Ok(None) };
        let declared = self.site.stored.cluster["etcd"]["local"]["dataDir"].as_str();
        let declared = declared.unwrap_or(USUAL_DATA).trim_end_matches('/');
        let in_use = etcd.flag("data-dir").and_then(|folder| etcd.host_path(folder));
        let is_stacked = self.site.stored.cluster["etcd"]["external"].is_null();
        Ok(in_use.filter(|it| is_stacked && it.trim_end_matches('/') != declared).map(|in_use| {
            let finding = checks::ETCD_DATA.blocker("etcd's data is not in etcd.local.dataDir");
            let evidence =
                format!("it is in {in_use}, and kubeadm would back up and roll back {declared}");
            self.about_node(finding, evidence).in_file(file_of("etcd"))
        }))
    }

    fn forced_pulls(&self) -> Result<Option<Finding>, KubeError> {
        let api_server = self.site.member.machine.manifest("kube-apiserver")?.unwrap_or_default();
        let mut plugins =
            api_server.flag("enable-admission-plugins").unwrap_or_default().split(',');
        Ok(plugins.any(|plugin| plugin == "AlwaysPullImages").then(|| {
            let finding = checks::ALWAYS_PULL.warning("every pod that moves needs its registry");
            self.about_node(finding, "the admission plugin AlwaysPullImages is on")
        }))
    }
}
