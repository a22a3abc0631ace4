//! The edits that a new node takes over from the nodes that are like it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::compare::name_of;
use super::render::Objects;
use super::tree::{self, Path};
use super::{Cause, Comparison, Kubeadm, Patches, Site, title_of};
use crate::KubeError;

/// No two machines have these in common, except by chance.
const PERSONAL: [&str; 2] = ["providerID", "containerRuntimeEndpoint"];

/// Where one node runs with something else than what kubeadm would write from the ConfigMaps.
pub struct Deviations {
    written: Objects,
    settings: BTreeMap<(&'static str, Path), Option<Value>>,
}

#[derive(Default)]
pub struct Shared {
    pub patches: Patches,
    /// Such as `kube-apiserver: --audit-log-path`.
    pub carried: BTreeSet<String>,
    /// The edits on which the peers do not agree.
    pub disputed: BTreeSet<String>,
}

impl Site<'_> {
    /// `adapt` makes a text of this node's fit the new one.
    pub fn deviations(
        &self,
        kubeadm: Kubeadm<'_>,
        adapt: &dyn Fn(&str) -> String,
    ) -> Result<Deviations, KubeError> {
        let (defaults, mut settings) = (self.defaults(kubeadm)?, BTreeMap::new());
        for (target, running) in self.running()? {
            let Some(comparison) = Comparison::new(target, &running, [&defaults].into_iter())
            else {
                continue;
            };
            for path in comparison.paths(Cause::Edit).chain(comparison.paths(Cause::Collision)) {
                if !PERSONAL.contains(&path[0].as_str()) {
                    let value = tree::at(&running, path).map(|value| adapted(value, adapt));
                    settings.insert((target, path.clone()), value);
                }
            }
        }
        let written = defaults.patched.iter().map(|(key, it)| (key.clone(), adapted(it, adapt)));
        Ok(Deviations { written: written.collect(), settings })
    }
}

impl Shared {
    /// What all the peers have alike. A patch replaces etcd's whole command, so it needs the
    /// `etcd_flags` that only the new member has.
    pub fn of(peers: &[Deviations], etcd_flags: &[(&str, String)]) -> Self {
        let (mut shared, Some(first)) = (Self::default(), peers.first()) else {
            return Self::default();
        };
        let mut written = first.written.clone();
        if let Some(etcd) = written.get_mut("etcd") {
            for (flag, value) in etcd_flags {
                let path = ["spec", "containers", "etcd", "command", flag].map(str::to_owned);
                tree::put(etcd, &path, Some(&json!([format!("{flag}={value}")])));
            }
        }
        let mut wanted = Objects::new();
        for (key @ (target, path), value) in peers.iter().flat_map(|peer| &peer.settings) {
            let name = format!("{}: {}", title_of(target), name_of(path));
            let is_alike = |peer: &Deviations| {
                peer.settings
                    .get(key)
                    .is_some_and(|own| tree::is_same(own.as_ref(), value.as_ref()))
            };
            let is_own = *target == "etcd" && etcd_flags.iter().any(|it| it.0 == name_of(path));
            match written.get(*target).filter(|_| !is_own && peers.iter().all(is_alike)) {
                Some(base) => {
                    let object = wanted.entry((*target).to_owned()).or_insert_with(|| base.clone());
                    tree::put(object, path, value.as_ref());
                    shared.carried.insert(name);
                }
                None => shared.disputed.extend((!is_own).then_some(name)),
            }
        }
        for (target, object) in &wanted {
            shared.patches.add(target, &written[target], object);
        }
        shared
    }
}

fn adapted(value: &Value, adapt: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => adapt(text).into(),
        Value::Array(items) => items.iter().map(|item| adapted(item, adapt)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (name.clone(), adapted(value, adapt))).collect()
        }
        other => other.clone(),
    }
}
