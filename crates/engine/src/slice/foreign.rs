//! `hostvars` of a host in another slice. Its inventory variables are known here, but not what it learns.

use std::sync::Arc;

use refit_template::{Variable, Variables};
use refit_value::{Text, Value};

use crate::variables::{HostState, Scope};

pub struct Foreign {
    pub scope: Scope,
    /// What this host has learned, the other has most likely learned too.
    pub asker: Option<Arc<HostState>>,
}

impl Variables for Foreign {
    fn get(&self, name: &str) -> Option<Variable> {
        let is_elsewhere = (name == "ansible_facts" || has_learned(self.asker.as_deref(), name))
            && !has_learned(self.scope.host.as_deref(), name);
        if !is_elsewhere {
            return self.scope.get(name);
        }
        Some(Variable::Value(unreadable(&format!("`{name}` of a host in another slice"))))
    }

    fn names(&self) -> Vec<Text> {
        let mut names = self.scope.names();
        names.retain(|name| name.as_str() != "ansible_facts");
        names
    }
}

/// A value that fails whatever reads it. `default` would hide a variable that is merely undefined.
pub fn unreadable(what: &str) -> Value {
    let message = Value::from(format!("--slice cannot read {what}"));
    Value::written(format!("{{{{ undef() | mandatory({}) }}}}", message.repr()), None)
}

/// The fact cache and `delegate_facts` can teach a slice about any host.
fn has_learned(host: Option<&HostState>, name: &str) -> bool {
    let Some(learned) = host.map(HostState::variables) else { return false };
    let is_empty = |value: &Value| name == "ansible_facts" && !value.is_truthy();
    let layers = [&learned.facts, &learned.included, &learned.set];
    layers.iter().any(|layer| layer.get(name).is_some_and(|value| !is_empty(value)))
}
