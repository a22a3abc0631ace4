//! Hand edits as patches that people can keep.
//!
//! The patches that carry edits through one hop replace whole lists. These name only what was
//! edited, so that they still fit the next version.

use refit_value::source::Source;
use serde_json::{Value, json};

use super::rework::{overlaps, real_differences};
use super::tree::{self, Path, at, identifying_fields, unkeyed};
use super::{Comparison, KUBELET, Kubeadm, Patches, Site, name_of, title_of, to_yaml};
use crate::KubeError;

/// With this suffix a patch comes after most others of its target.
const SUFFIX: &str = "_hand-edits+";

pub struct Exported {
    /// The site's own, and those that hold the edits.
    pub patches: Patches,
    /// Each as `kube-apiserver --audit-log-path`.
    pub edits: Vec<String>,
    /// Those that kubeadm does not write, even with the patches.
    pub lost: Vec<String>,
}

impl Site<'_> {
    /// The patches with which kubeadm writes what the node runs.
    pub fn export(&self, kubeadm: Kubeadm<'_>) -> Result<Exported, KubeError> {
        let mut own = self.patches.clone();
        own.0.retain(|name, _| !name.contains(SUFFIX));
        let defaults = Site { patches: &own, ..*self }.defaults(kubeadm)?;
        let (mut patches, mut found) = (own, Vec::new());
        for (target, running) in self.running()? {
            let comparison = Comparison::new(target, &running, [&defaults].into_iter());
            let (Some(comparison), Some(base)) = (comparison, defaults.patched.get(target)) else {
                continue;
            };
            let paths: Vec<_> = comparison.differences.into_iter().map(|it| it.path).collect();
            let (flags, others): (Vec<_>, Vec<_>) = paths.iter().partition(|it| is_flag(it));
            let mut add = |kind: &str, patch: Value| {
                let name = format!("{target}{SUFFIX}{kind}.yaml");
                patches.0.insert(name.clone(), Source::new(name, to_yaml(&patch)));
            };
            if !flags.is_empty() {
                add("json", flag_operations(base, &running, &flags).into());
            }
            if !others.is_empty() {
                let kind = if target == KUBELET { "merge" } else { "strategic" };
                add(kind, overlay(base, &running, &others));
            }
            found.push((target, running, paths));
        }

        let written = self.render_files(kubeadm, &patches)?;
        let (mut edits, mut lost) = (Vec::new(), Vec::new());
        for (target, running, paths) in &found {
            let result = written.get(*target).unwrap_or(&Value::Null);
            let left = real_differences(result, running);
            for path in paths {
                let list = if overlaps(&left, path) { &mut lost } else { &mut edits };
                list.push(format!("{} {}", title_of(target), name_of(path)));
                list.dedup();
            }
        }
        Ok(Exported { patches, edits, lost })
    }
}

fn is_list(path: &[String]) -> bool {
    path.last().is_some_and(|name| identifying_fields(name).is_some())
}

fn is_flag(path: &[String]) -> bool {
    path.len() == 5 && path[1] == "containers" && path[3] == "command"
}

/// A JSON patch, since any other kind replaces the whole command. Each removal is tested first, so
/// that kubeadm stops if the flag has moved.
fn flag_operations(base: &Value, running: &Value, flags: &[&Path]) -> Vec<Value> {
    let words =
        |object, path: &Path| at(object, path).and_then(Value::as_array).into_iter().flatten();
    let mut operations = Vec::new();
    let containers = base["spec"]["containers"].as_object().into_iter().flatten();
    for (index, (name, container)) in containers.enumerate() {
        let place = format!("/spec/containers/{index}/command");
        let own = || flags.iter().filter(|path| path[2] == *name);
        let command = container["command"].as_object().into_iter().flatten();
        let command: Vec<_> = command
            .flat_map(|(flag, words)| {
                words.as_array().into_iter().flatten().map(move |it| (flag, it))
            })
            .collect();
        for (position, (flag, word)) in command.into_iter().enumerate().rev() {
            if own().any(|path| path[4] == *flag) {
                let path = format!("{place}/{position}");
                operations.push(json!({"op": "test", "path": path, "value": word}));
                operations.push(json!({"op": "remove", "path": path}));
            }
        }
        let added = own().flat_map(|path| words(running, path));
        operations.extend(
            added.map(|it| json!({"op": "add", "path": format!("{place}/-"), "value": it})),
        );
    }
    operations
}

/// A patch to merge, with only the settings at these paths.
fn overlay(base: &Value, running: &Value, paths: &[&Path]) -> Value {
    let mut patch = json!({});
    // A merged list begins with the patch's items, and the component must stay before its sidecars.
    if paths.iter().any(|path| path.len() == 3 && path[1] == "containers") {
        let own = base["spec"]["containers"].as_object().into_iter().flatten();
        let own: Value = own.map(|(name, _)| (name.clone(), json!({"name": name}))).collect();
        patch = json!({"spec": {"containers": own}});
    }
    for path in paths {
        // What is gone as a whole, such as a probe, is removed as a whole.
        let mut prefixes = (1..=path.len()).map(|length| &path[..length]);
        let gone = prefixes.find(|prefix| at(running, prefix).is_none());
        let path = gone.filter(|prefix| !is_list(prefix)).unwrap_or(path);
        let mut is_item = false;
        for length in 1..=path.len() {
            let item = &path[..length];
            let fields = item.iter().nth_back(1).and_then(|list| identifying_fields(list));
            is_item = fields.is_some();
            for field in fields.unwrap_or_default() {
                let key = [item, &[(*field).to_owned()]].concat();
                tree::put(&mut patch, &key, at(running, &key).or_else(|| at(base, &key)));
            }
        }
        match at(running, path) {
            None if is_item => {
                let directive = [path, &["$patch".to_owned()]].concat();
                tree::put(&mut patch, &directive, Some(&json!("delete")));
            }
            value => tree::put(&mut patch, path, Some(value.unwrap_or(&Value::Null))),
        }
    }
    unkeyed(&patch)
}
