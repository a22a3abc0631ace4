//! Finds modules by name.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Definition;

/// Adds a [`Module`](super::Module) to the catalogue.
#[macro_export]
macro_rules! register {
    ($module:ty) => {
        $crate::inventory::submit!($crate::Definition::of::<$module>());
    };
}

inventory::collect!(Definition);

static BY_NAME: LazyLock<HashMap<String, &Definition>> = LazyLock::new(|| {
    let entries = |module: &'static Definition| {
        module.names.iter().flat_map(|name| spellings(name)).map(move |name| (name, module))
    };
    all().flat_map(entries).collect()
});

/// In the order of their names.
pub fn all() -> impl Iterator<Item = &'static Definition> {
    let mut all: Vec<_> = inventory::iter::<Definition>().collect();
    all.sort_by_key(|module| module.name());
    all.into_iter()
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
