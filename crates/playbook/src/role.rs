use std::path::PathBuf;
use std::sync::Arc;

use refit_value::{Map, Value};

/// One use of a role.
#[derive(Debug)]
pub struct Role {
    /// As it was asked for, less its collection.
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
    /// What the role's own tasks see: the above over the parent's, and the entry's `vars`.
    pub defaults: Arc<Map>,
    pub vars: Arc<Map>,
    /// The parameters of the entry, over the parent's.
    pub params: Arc<Map>,
    /// The full names of all its dependencies.
    pub dependencies: Vec<String>,
}

impl Role {
    pub fn full_name(&self) -> String {
        match &self.collection {
            Some(collection) => format!("{collection}.{}", self.name),
            None => self.name.clone(),
        }
    }

    /// The roles whose tasks included or imported the way here, the nearest first.
    pub fn includers(&self) -> impl Iterator<Item = &Self> {
        self.lineage().filter(|role| !role.is_dependency).filter_map(|role| role.parent.as_deref())
    }

    /// This role, then its parents.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |role| role.parent.as_deref())
    }
}
