//! What a module asks the engine to change in the run itself.
//!
//! Ansible's modules say this through keys of their result, such as `ansible_facts`, and playbooks
//! can see those keys after `register`. This file alone knows that spelling, in both directions.

use std::sync::Arc;

use refit_value::{Map, Value, map};

const FACTS: &str = "ansible_facts";
const CACHEABLE: &str = "_ansible_facts_cacheable";
const HOST: &str = "add_host";
const GROUP: &str = "add_group";
const PARENTS: &str = "parent_groups";
const STATS: &str = "ansible_stats";

/// The engine applies an effect only if the task succeeds.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Facts about the host.
    Facts(Arc<Map>),
    /// Variables with the precedence of `set_fact`. Those that are `cacheable` become facts too.
    SetVariables {
        variables: Arc<Map>,
        cacheable: bool,
    },
    /// Variables with the precedence of `include_vars`.
    IncludeVariables(Arc<Map>),
    AddHost(Arc<NewHost>),
    /// The task's host joins `group`, which is a child of `parents`.
    JoinGroup {
        group: String,
        parents: Vec<String>,
    },
    SetStats(Stats),
}

/// An [`Effect`] without its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    Facts,
    SetVariables,
    IncludeVariables,
    AddHost,
    JoinGroup,
    SetStats,
}

#[derive(Debug)]
pub struct NewHost {
    pub name: String,
    pub groups: Vec<String>,
    pub variables: Map,
}

/// Statistics to show at the end of the run.
#[derive(Clone, Debug)]
pub struct Stats {
    pub data: Arc<Map>,
    /// They are kept for the host instead of for the run.
    pub per_host: bool,
    /// They are added to earlier values instead of replacing them.
    pub aggregate: bool,
}

impl Effect {
    pub fn kind(&self) -> EffectKind {
        match self {
            Self::Facts(_) => EffectKind::Facts,
            Self::SetVariables { .. } => EffectKind::SetVariables,
            Self::IncludeVariables(_) => EffectKind::IncludeVariables,
            Self::AddHost(_) => EffectKind::AddHost,
            Self::JoinGroup { .. } => EffectKind::JoinGroup,
            Self::SetStats(_) => EffectKind::SetStats,
        }
    }

    /// The keys by which a registered result shows this effect.
    pub fn result_values(&self) -> Map {
        let shared = |map: &Arc<Map>| Value::Map(Arc::clone(map));
        match self {
            Self::SetVariables { variables, cacheable: true } => {
                map! { FACTS => shared(variables), CACHEABLE => true }
            }
            Self::Facts(variables)
            | Self::SetVariables { variables, .. }
            | Self::IncludeVariables(variables) => map! { FACTS => shared(variables) },
            Self::AddHost(host) => map! {
                HOST => map! {
                    "host_name" => &host.name,
                    "groups" => host.groups.clone(),
                    "host_vars" => host.variables.clone(),
                },
            },
            Self::JoinGroup { group, parents } => {
                map! { GROUP => group, PARENTS => parents.clone() }
            }
            Self::SetStats(stats) => map! {
                STATS => map! {
                    "data" => shared(&stats.data),
                    "per_host" => stats.per_host,
                    "aggregate" => stats.aggregate,
                },
            },
        }
    }

    /// Reads an effect out of a result that enters from outside: a Python module's reply, or a
    /// result that the journal stored. `None` if the result does not have it.
    pub fn from_result(kind: EffectKind, result: &Map) -> Option<Self> {
        let dict = |value: Option<&Value>| match value? {
            Value::Map(map) => Some(Arc::clone(map)),
            _ => None,
        };
        let names = |list: Option<&Value>| -> Vec<String> {
            list.into_iter().flat_map(Value::one_or_many).map(Value::to_string).collect()
        };
        let flag = |value: Option<&Value>| value.is_some_and(Value::is_truthy);
        Some(match kind {
            EffectKind::Facts => Self::Facts(dict(result.get(FACTS))?),
            EffectKind::SetVariables => Self::SetVariables {
                variables: dict(result.get(FACTS))?,
                cacheable: flag(result.get(CACHEABLE)),
            },
            EffectKind::IncludeVariables => Self::IncludeVariables(dict(result.get(FACTS))?),
            EffectKind::AddHost => {
                let host = result.get(HOST)?;
                Self::AddHost(Arc::new(NewHost {
                    name: host.get("host_name")?.to_string(),
                    groups: names(host.get("groups")),
                    variables: host.get("host_vars")?.as_map()?.clone(),
                }))
            }
            EffectKind::JoinGroup => Self::JoinGroup {
                group: result.get(GROUP)?.to_string(),
                parents: names(result.get(PARENTS)),
            },
            EffectKind::SetStats => {
                let stats = result.get(STATS)?;
                Self::SetStats(Stats {
                    data: dict(stats.get("data"))?,
                    per_host: flag(stats.get("per_host")),
                    aggregate: flag(stats.get("aggregate")),
                })
            }
        })
    }
}
