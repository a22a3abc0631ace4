//! `hostvars` of a host in another slice. This process knows its inventory variables, but not its
//! facts or what its tasks set.

use std::sync::Arc;

use refit_template::{Variable, Variables};
use refit_value::{Text, Value};

use super::unloadable::failing;
use crate::run::HostState;

pub struct OtherSliceHost<V> {
    pub variables: V,
    pub host: Arc<HostState>,
    /// The host whose template reads the variables. If tasks have set a variable for it, they have
    /// most likely set it for the other host too, where this process cannot see it.
    pub reader: Option<Arc<HostState>>,
}

impl<V: Variables> Variables for OtherSliceHost<V> {
    fn get(&self, name: &str) -> Option<Variable> {
        let is_set_for_reader = || self.reader.as_ref().is_some_and(|it| was_set(it, name));
        if (name == "ansible_facts" || is_set_for_reader()) && !was_set(&self.host, name) {
            let what = format!("`{name}` of a host in another slice");
            return Some(Variable::Value(unreadable(&what)));
        }
        self.variables.get(name)
    }

    fn names(&self) -> Vec<Text> {
        let mut names = self.variables.names();
        names.retain(|name| name.as_str() != "ansible_facts");
        names
    }
}

pub fn unreadable(what: &str) -> Value {
    failing(&format!("--slice cannot read {what}"))
}

/// The fact cache and `delegate_facts` can set variables even for a host of another slice.
fn was_set(host: &HostState, name: &str) -> bool {
    let known = host.variables();
    let is_empty = |value: &Value| name == "ansible_facts" && !value.is_truthy();
    let layers = [&known.facts, &known.included, &known.set];
    layers.iter().any(|layer| layer.get(name).is_some_and(|value| !is_empty(value)))
}
