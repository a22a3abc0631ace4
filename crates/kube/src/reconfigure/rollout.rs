//! The step from kubeadm's ConfigMaps to what is declared.

use refit_value::source::Diagnostic;
use serde_json::Value;

use super::documents::Document;
use super::{Documents, limits};
use crate::edits::{Kubeadm, Patches, Site, Stored, to_yaml, tree};
use crate::kubeadm::verdict;
use crate::{Api, KubeError, Machine, Member, Version};

const CONFIG_MAPS: &str = "/api/v1/namespaces/kube-system/configmaps";

pub struct Rollout {
    /// Of the control plane.
    pub version: Version,
    pub from: Stored,
    /// A document that says the same as in `from` is the very same.
    pub to: Stored,
    /// The KubeletConfiguration as the team wrote it, without kubeadm's defaults.
    pub spelled_out: Value,
    /// The ConfigMaps that differ, each with the names of its settings that do.
    pub changed: Vec<(&'static str, Vec<String>)>,
}

pub fn installed_kubeadm(machine: &Machine) -> Result<Kubeadm<'static>, KubeError> {
    let lack = || KubeError::unreadable(format!("kubeadm on {}", machine.name), "it does not run");
    Ok(Kubeadm { program: "kubeadm", version: machine.kubeadm_version().ok_or_else(lack)? })
}

impl Rollout {
    /// Has the control plane's kubeadm check the documents, and fill in its defaults.
    pub fn new(
        member: &Member,
        from: Stored,
        documents: &Documents,
    ) -> Result<Result<Self, Diagnostic>, KubeError> {
        let kubeadm = installed_kubeadm(&member.machine)?;
        let version = from.cluster["kubernetesVersion"].as_str().and_then(Version::reported);
        let version = version.ok_or_else(|| {
            KubeError::unreadable("the ConfigMap kubeadm-config", "it names no kubernetesVersion")
        })?;
        if kubeadm.version.minor != version.minor {
            return Err(KubeError::Blocked {
                what: format!("{} has kubeadm {}", member.machine.name, kubeadm.version),
                causes: vec![format!("it would write another version's files than {version}'s")],
            });
        }
        let judge = Judge { member, kubeadm, patches: &Patches::default() };
        let spelled_out = documents.kubelet.as_ref().map(|it| it.value.clone()).unwrap_or_default();
        let mut rollout =
            Self { version, to: from.clone(), from, spelled_out, changed: Vec::new() };
        if let Some(document) = &documents.cluster
            && let Err(mistake) = rollout.take_cluster(&judge, document)?
        {
            return Ok(Err(mistake));
        }
        if let Some(document) = &documents.kubelet
            && let Err(mistake) = rollout.take_kubelet(&judge, document)?
        {
            return Ok(Err(mistake));
        }
        Ok(Ok(rollout))
    }

    fn take_cluster(&mut self, judge: &Judge<'_>, document: &Document) -> Verdict<()> {
        let given = Stored { cluster: document.value.clone(), kubelet: Value::Null };
        let mut new = match judge.check(&given, document)? {
            Ok(new) => new,
            Err(mistake) => return Ok(Err(mistake)),
        };
        let mut old = judge.site(&self.from).migrated(judge.kubeadm)?;
        // kubeadm is not shown these as they are.
        for field in ["kubernetesVersion", "featureGates"] {
            let path = [field.to_owned()];
            let set = |all: &Value| tree::keyed(all).get(field).filter(|it| !is_empty(it)).cloned();
            tree::put(&mut old, &path, set(&self.from.cluster).as_ref());
            tree::put(&mut new, &path, set(&given.cluster).as_ref());
        }
        let named = new["kubernetesVersion"].as_str().map(Version::reported);
        if new["kubernetesVersion"].is_null() || named == Some(Some(self.version)) {
            new["kubernetesVersion"] = old["kubernetesVersion"].clone();
        }
        let paths = tree::differences(&old, &new);
        if let Some(mistake) = limits::of_cluster(document, &old, &paths) {
            return Ok(Err(mistake));
        }
        if self.note("kubeadm-config", &paths) {
            self.to.cluster = new;
        }
        Ok(Ok(()))
    }

    fn take_kubelet(&mut self, judge: &Judge<'_>, document: &Document) -> Verdict<()> {
        if self.from.kubelet.is_null() || self.version.minor < 24 {
            let lack = "the cluster has no ConfigMap kube-system/kubelet-config to keep this in";
            return Ok(Err(Diagnostic::invalid(lack).at(document.position_of(&["kind"]))));
        }
        // A mistake that the cluster's own ClusterConfiguration has is not this document's.
        let cluster = &self.from.cluster;
        let bare = ["apiVersion", "kind", "networking"].map(|it| (it, cluster[it].clone()));
        let mut given = Stored { cluster: Value::from_iter(bare), kubelet: document.value.clone() };
        if let Err(mistake) = judge.check(&given, document)? {
            return Ok(Err(mistake));
        }
        given.keep_resolver_of(&self.from);
        let old = judge.site(&self.from).completed_kubelet(judge.kubeadm)?;
        let new = judge.site(&given).completed_kubelet(judge.kubeadm)?;
        if self.note("kubelet-config", &tree::differences(&old, &new)) {
            self.to.kubelet = new;
        }
        Ok(Ok(()))
    }

    fn note(&mut self, config_map: &'static str, paths: &[tree::Path]) -> bool {
        let names = paths.iter().map(|path| path.join(".")).collect();
        self.changed.extend((!paths.is_empty()).then_some((config_map, names)));
        !paths.is_empty()
    }

    /// Writes the ConfigMaps that differ, unless someone else has since the rollout began.
    pub fn store(&self, api: Api<'_>) -> Result<(), KubeError> {
        let (from, to) = (&self.from, &self.to);
        for (name, key, old, new) in [
            ("kubeadm-config", "ClusterConfiguration", &from.cluster, &to.cluster),
            ("kubelet-config", "kubelet", &from.kubelet, &to.kubelet),
        ] {
            if old == new {
                continue;
            }
            let path = format!("{CONFIG_MAPS}/{name}");
            let mut object: Value = api.get(&path)?.unwrap_or_default();
            if api.stored_configuration(name, key)? != *old {
                return Err(KubeError::Blocked {
                    what: format!("the ConfigMap {name} was edited during the run"),
                    causes: vec!["it is left as it is, and the nodes have the change".to_owned()],
                });
            }
            object["data"][key] = to_yaml(new).into();
            // A call that is repeated finds its own write in the way.
            if let Err(error) = api.replace(&path, &object)
                && api.stored_configuration(name, key)? != *new
            {
                return Err(error);
            }
        }
        Ok(())
    }
}

/// The inner error is a mistake in the user's file.
type Verdict<T> = Result<Result<T, Diagnostic>, KubeError>;

/// A control plane's kubeadm.
struct Judge<'a> {
    member: &'a Member,
    kubeadm: Kubeadm<'a>,
    patches: &'a Patches,
}

impl Judge<'_> {
    fn site<'a>(&'a self, stored: &'a Stored) -> Site<'a> {
        Site { member: self.member, stored, patches: self.patches }
    }

    /// Gives the ClusterConfiguration with its defaults.
    fn check(&self, given: &Stored, document: &Document) -> Verdict<Value> {
        match self.site(given).migrate(self.kubeadm, &given.kubelet) {
            Err(KubeError::Command { output, .. }) => {
                let mut said = verdict(&output);
                said.retain(|line| !line.starts_with("To see the stack"));
                Ok(Err(document.refused(said.join(" ").trim_start_matches("error: "))))
            }
            other => other.map(Ok),
        }
    }
}

fn is_empty(value: &Value) -> bool {
    *value == "" || value.as_object().is_some_and(serde_json::Map::is_empty)
}
