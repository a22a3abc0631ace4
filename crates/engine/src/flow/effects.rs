//! What a module's result changes in the run: variables, facts, the inventory and statistics.

use std::sync::Arc;

use refit_inventory::Inventory;
use refit_module::Effect;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value};

use super::batch::Batch;
use super::member::Member;
use crate::step::StepReport;
use crate::variables::HostState;

/// What `add_host` or `group_by` adds to the inventory.
pub enum Addition {
    Host(Value),
    Membership { host: Text, group: String, parents: Vec<String> },
}

impl Addition {
    pub fn is_of(&self, name: &str) -> bool {
        match self {
            Self::Host(host) => host.get("host_name").is_some_and(|own| own.to_string() == name),
            Self::Membership { host, .. } => host.as_str() == name,
        }
    }

    /// On an inventory that was read again. `group_by` brings back no host that has left it.
    pub fn repeat(&self, inventory: &mut Inventory) {
        if !matches!(self, Self::Membership { host, .. } if !inventory.contains(host)) {
            self.apply(inventory);
        }
    }

    /// Says whether anything changed.
    pub fn apply(&self, inventory: &mut Inventory) -> bool {
        match self {
            Self::Host(host) => {
                let name = host.get("host_name").map(Value::to_string).unwrap_or_default();
                let variables = host.get("host_vars").and_then(Value::as_map).cloned();
                inventory.add_host(
                    &name,
                    &texts(host.get("groups")),
                    &variables.unwrap_or_default(),
                )
            }
            Self::Membership { host, group, parents } => {
                inventory.add_to_group(host, group, parents)
            }
        }
    }
}

impl Batch<'_> {
    /// Says whether the inventory changed.
    pub(super) fn apply_effect(
        &self,
        report: &StepReport,
        member: &Member,
        audience: &[&Member],
    ) -> Result<bool, Diagnostic> {
        let field = |name| report.result.get(name).unwrap_or(&Value::Null);
        match report.effect {
            Effect::AddsHost => return self.add(Addition::Host(field("add_host").clone())),
            Effect::GroupsHost => {
                let (group, parents) =
                    (field("add_group").to_string(), texts(Some(field("parent_groups"))));
                return self.add(Addition::Membership {
                    host: member.host.name.clone(),
                    group,
                    parents,
                });
            }
            Effect::SetsStats => self.set_stats(field("ansible_stats"), audience),
            // `debug: var=ansible_facts` shows facts, and sets none.
            Effect::None => return Ok(false),
            _ => {}
        }
        if let Value::Map(facts) = field("ansible_facts") {
            let delegate = report.step.delegate.as_ref().filter(|_| report.facts_go_to_delegate);
            let hosts: Vec<_> = match delegate {
                Some(name) => vec![self.run.host(name)],
                None => audience.iter().map(|member| Arc::clone(&member.host)).collect(),
            };
            hosts.iter().for_each(|host| self.store(host, facts, report));
        }
        Ok(false)
    }

    fn store(&self, host: &HostState, facts: &Map, report: &StepReport) {
        let config = &self.run.config;
        match report.effect {
            Effect::IncludesVariables => return host.include(facts, config),
            Effect::SetsVariables => host.set(facts),
            _ => {}
        }
        if report.effect != Effect::SetsVariables || report.says("_ansible_facts_cacheable") {
            host.add_facts(facts, config);
            if let Err(error) = self.run.fact_cache.add(&host.name, facts) {
                self.run.warn(Diagnostic::warning(format!(
                    "cannot cache the facts of {}: {error}",
                    host.name
                )));
            }
        }
    }

    fn add(&self, addition: Addition) -> Result<bool, Diagnostic> {
        let changed = addition.apply(&mut self.run.inventory.write());
        self.run.additions.lock().push(addition);
        self.run.apply_limit()?;
        Ok(changed)
    }

    fn set_stats(&self, stats: &Value, audience: &[&Member]) {
        let says = |flag| stats.get(flag).is_some_and(Value::is_truthy);
        let hosts = audience.iter().map(|member| member.host.name.as_str());
        let owners: Vec<&str> = if says("per_host") { hosts.collect() } else { vec!["_run"] };
        let mut all = self.run.stats.lock();
        for owner in owners {
            let mut own = all.get(owner).and_then(Value::as_map).cloned().unwrap_or_default();
            for (name, new) in
                stats.get("data").and_then(Value::as_map).into_iter().flat_map(Map::named)
            {
                let old = own.get(name).filter(|_| says("aggregate"));
                own.set(name, old.map_or_else(|| new.clone(), |old| sum(old, new)));
            }
            all.set(owner, own);
        }
    }
}

fn texts(list: Option<&Value>) -> Vec<String> {
    list.into_iter().flat_map(Value::one_or_many).map(Value::to_string).collect()
}

fn sum(old: &Value, new: &Value) -> Value {
    if let (Some(old), Some(new)) = (old.as_integer(), new.as_integer()) {
        return (old + new).into();
    }
    match (old, new) {
        (Value::Float(old), Value::Float(new)) => (old + new).into(),
        (Value::Str(old), Value::Str(new)) => format!("{old}{new}").into(),
        (Value::List(old), Value::List(new)) => old.iter().chain(new.iter()).collect(),
        (Value::Map(old), Value::Map(new)) => {
            let mut merged = Map::clone(old);
            merged.merge(new);
            merged.into()
        }
        _ => old.clone(),
    }
}
