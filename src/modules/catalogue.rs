//! Finds modules by name.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Definition, commands, control, files, k8s, network, packages, system};

const GROUPS: &[&[Definition]] = &[
    commands::MODULES,
    control::MODULES,
    files::MODULES,
    k8s::binaries::MODULES,
    k8s::cluster::MODULES,
    k8s::images::MODULES,
    k8s::maintenance::MODULES,
    k8s::plans::MODULES,
    k8s::preflight::MODULES,
    k8s::restore::MODULES,
    network::MODULES,
    packages::MODULES,
    system::MODULES,
];

static BY_NAME: LazyLock<HashMap<String, &Definition>> = LazyLock::new(|| {
    let entries = |module: &'static Definition| {
        module.names.iter().flat_map(|name| spellings(name)).map(move |name| (name, module))
    };
    all().flat_map(entries).collect()
});

pub fn all() -> impl Iterator<Item = &'static Definition> {
    GROUPS.iter().copied().flatten()
}

pub fn find(name: &str) -> Option<&'static Definition> {
    BY_NAME.get(name).copied()
}

/// Ansible's modules answer to their short names too. refit's own never do, so they hide nothing.
fn spellings(full_name: &str) -> Vec<String> {
    match full_name.rsplit_once('.') {
        Some((collection, short)) if !collection.starts_with("refit.") => vec![
            full_name.to_owned(),
            short.to_owned(),
            format!("ansible.builtin.{short}"),
            format!("ansible.legacy.{short}"),
        ],
        _ => vec![full_name.to_owned()],
    }
}
