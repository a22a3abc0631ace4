use std::path::PathBuf;
use std::sync::Arc;

use refit_value::{Map, Value};

/// One use of a role.
#[derive(Debug)]
pub struct Role {
    /// The name as the playbook wrote it, without the collection.
    pub name: String,
    pub collection: Option<String>,
    pub path: PathBuf,
    /// The role that depends on this one, or includes it.
    pub parent: Option<Arc<Role>>,
    pub(crate) is_dependency: bool,
    /// Uses with the same identity count as one, and a host runs only the first.
    pub identity: Value,
    pub allow_duplicates: bool,
    /// Whether the rest of the play sees `exported_defaults` and `exported_vars`.
    pub is_public: bool,
    /// `defaults/` and `vars/`, over those of the role's dependencies.
    pub exported_defaults: Map,
    pub exported_vars: Map,
    pub(crate) handed_down: HandedDown,
    /// What the role's own tasks see. A parent's defaults beat a dependency's, but with `vars/` it
    /// is the other way round. The `vars` that were given with the role come last.
    pub defaults: Arc<Map>,
    pub vars: Arc<Map>,
    /// The parameters that were given with the role, merged over the parent role's.
    pub params: Arc<Map>,
    /// The full names of all its dependencies.
    pub dependencies: Vec<String>,
}

/// What a role's dependencies, and the roles that it includes, get from it and its parents. They
/// get nothing of its other dependencies.
#[derive(Clone, Debug, Default)]
pub(crate) struct HandedDown {
    pub defaults: Arc<Map>,
    pub vars: Arc<Map>,
}

impl Role {
    pub fn full_name(&self) -> String {
        match &self.collection {
            Some(collection) => format!("{collection}.{}", self.name),
            None => self.name.clone(),
        }
    }

    /// The roles that led here by `include_role` or `import_role`, not as dependencies. Nearest first.
    pub fn includers(&self) -> impl Iterator<Item = &Self> {
        self.lineage().filter(|role| !role.is_dependency).filter_map(|role| role.parent.as_deref())
    }

    /// This role, then its parents.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |role| role.parent.as_deref())
    }
}
