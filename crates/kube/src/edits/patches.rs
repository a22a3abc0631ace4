//! kubeadm's patches: the user's own, and those that carry the edits.

use std::collections::BTreeMap;
use std::sync::Arc;

use refit_host::{Attributes, FileKind, Inspect};
use refit_value::source::Source;
use serde_json::{Value, json};

use super::KUBELET;
use super::patch_names::has_patch_ending;
use super::tree::unkeyed;
use crate::program::output;
use crate::{KubeError, Machine};

/// How the name ends of a patch that carries hand edits.
pub(super) const CARRIER: &str = "~refit+json.json";

/// The files by their paths within the folder. A file's name begins with that of its target.
#[derive(Clone, Default)]
pub struct Patches(pub BTreeMap<String, Arc<Source>>);

impl Patches {
    /// None if the folder does not exist.
    pub fn on(machine: &Machine, folder: &str) -> Result<Self, KubeError> {
        let mut patches = Self::default();
        if machine.host.stat(folder)?.is_none() {
            return Ok(patches);
        }
        for entry in machine.host.list(&machine.host.real_path(folder)?, 8, Inspect::default())? {
            let path = format!("{folder}/{}", entry.path);
            if machine.host.stat(&path)?.is_some_and(|found| found.kind == FileKind::File) {
                let text = machine.read(&path)?.unwrap_or_default();
                patches.0.insert(entry.path, Source::new(&path, text));
            }
        }
        Ok(patches)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, target: &str) -> impl Iterator<Item = &Arc<Source>> {
        self.0.values().filter(|patch| has_patch_ending(patch.path())).filter(move |patch| {
            patch.path().file_name().is_some_and(|name| name.to_string_lossy().starts_with(target))
        })
    }

    /// Makes the folder anew, for root alone.
    pub fn write(&self, machine: &Machine, folder: &str) -> Result<(), KubeError> {
        output(&*machine.host, &["rm", "-rf", folder])?;
        output(&*machine.host, &["mkdir", "-m", "700", folder])?;
        for (name, patch) in &self.0 {
            if let Some((inner, _)) = name.rsplit_once('/') {
                output(&*machine.host, &["mkdir", "-p", &format!("{folder}/{inner}")])?;
            }
            machine.host.write(&format!("{folder}/{name}"), patch.text(), Attributes::default())?;
        }
        Ok(())
    }

    /// Adds the JSON patch that turns what kubeadm writes into what is wanted.
    pub(super) fn add(&mut self, target: &str, written: &Value, wanted: &Value) {
        let (written, wanted) = (unkeyed(written), unkeyed(wanted));
        let operations = if target == KUBELET {
            replacements("", &written, &wanted, &[])
        } else {
            pod_replacements(&written, &wanted)
        };
        if !operations.is_empty() {
            // kubeadm goes by the order of the names, and this one must follow the user's.
            let name = format!("{target}{CARRIER}");
            self.0.insert(name.clone(), Source::new(name, json!(operations).to_string()));
        }
    }
}

/// Whole fields are replaced, and only those that differ: the rest stays kubeadm's to decide.
fn pod_replacements(written: &Value, wanted: &Value) -> Vec<Value> {
    let list = |pod: &Value| pod["spec"]["containers"].as_array().cloned().unwrap_or_default();
    let storage = |pod: &Value| {
        let mounts = list(pod).into_iter().map(|container| container["volumeMounts"].clone());
        (pod["spec"]["volumes"].clone(), mounts.collect::<Vec<_>>())
    };
    // The real kubeadm may mount one more folder, so volumes and mounts go together. It also adds
    // the proxies of its environment, so the variables are always given.
    let always: &[_] = if storage(written) == storage(wanted) {
        &["env"]
    } else {
        &["env", "volumes", "volumeMounts"]
    };
    let mut operations = replacements("/metadata", &written["metadata"], &wanted["metadata"], &[]);
    let in_spec = replacements("/spec", &written["spec"], &wanted["spec"], always);
    operations.extend(in_spec.into_iter().filter(|it| it["path"] != "/spec/containers"));
    let own = list(written);
    for container in list(wanted) {
        match own.iter().position(|other| other["name"] == container["name"]) {
            Some(index) => {
                let (place, mut container) = (format!("/spec/containers/{index}"), container);
                if container["env"].is_null() {
                    container["env"] = json!([]);
                }
                operations.extend(replacements(&place, &own[index], &container, always));
            }
            None => operations
                .push(json!({"op": "add", "path": "/spec/containers/-", "value": container})),
        }
    }
    operations
}

fn replacements(place: &str, written: &Value, wanted: &Value, always: &[&str]) -> Vec<Value> {
    let path = |name: &str| format!("{place}/{}", name.replace('~', "~0").replace('/', "~1"));
    let fields = |object: &Value| object.as_object().cloned().unwrap_or_default();
    let set = (fields(wanted).into_iter())
        .filter(|(name, value)| written[name] != *value || always.contains(&name.as_str()))
        .map(|(name, value)| json!({"op": "add", "path": path(&name), "value": value}));
    let removed = (fields(written).into_iter().filter(|(name, _)| wanted[name].is_null()))
        .map(|(name, _)| json!({"op": "remove", "path": path(&name)}));
    set.chain(removed).collect()
}
