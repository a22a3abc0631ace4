//! Finds modules by name.

use std::collections::HashMap;
use std::sync::LazyLock;

use refit_playbook::Action;
use refit_value::Value;

use super::{Definition, Traits};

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

/// The native modules, sorted by name.
pub fn all() -> impl Iterator<Item = &'static Definition> {
    let mut all: Vec<_> = inventory::iter::<Definition>().collect();
    all.sort_by_key(|module| module.name());
    all.into_iter()
}

pub fn find(name: &str) -> Option<&'static Definition> {
    BY_NAME.get(name).copied()
}

/// What can be known of a task's action before it is rendered. An include and `meta` only compute.
pub fn traits_of(action: &Action) -> Traits {
    match action {
        Action::Module(Value::Str(name)) => {
            find(name).map_or_else(|| python_traits(name), |module| module.traits)
        }
        Action::Module(_) => Traits::DEFAULT,
        Action::Include(_) | Action::Meta(_) => Traits::COMPUTING,
    }
}

/// A Python module declares nothing. It is taken to gather facts if the native module with the same
/// short name does.
pub(crate) fn python_traits(name: &str) -> Traits {
    let namesake = name.rsplit('.').next().and_then(find);
    Traits { gathers_facts: namesake.is_some_and(|it| it.traits.gathers_facts), ..Traits::DEFAULT }
}

/// Ansible's modules can also be called by their short names. refit's own cannot, so that they
/// never hide one of the user's.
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
