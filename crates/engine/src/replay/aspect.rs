//! What a task consulted besides its own variables and files: other hosts, and its surroundings.

use std::collections::BTreeSet;

use refit_template::Consulted;
use refit_value::Value;
use serde::{Deserialize, Serialize};

use super::identity::{digest, digest_bytes};
use crate::variables::Scope;

/// Starts an aspect's name among the variables in the journal. No variable's name has it.
const PREFIX: char = '\0';
/// If a task reads a variable of more hosts, a group stands for them, so that the journal does not
/// grow with the square of the hosts.
const HOSTS_LISTED: usize = 8;

/// The journal has these as JSON, so their names must stay.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Aspect {
    Environment(String),
    /// The `module_defaults` of this module.
    Defaults(String),
    /// A lookup that cannot safely be asked again.
    Answer(String),
    /// A variable such as `ansible_play_hosts`.
    PlayHosts(String),
    Group(String),
    Groups,
    HostsMatching(String),
    /// A variable that the run gave to a host.
    OfHost {
        host: String,
        name: String,
    },
    OfGroup {
        group: String,
        name: String,
    },
}

impl Aspect {
    pub fn of(consulted: Consulted<'_>) -> Self {
        match consulted {
            Consulted::Environment(name) => Self::Environment(name.into()),
            Consulted::Lookup(name) => Self::Answer(name.into()),
            Consulted::Group(name) => Self::Group(name.into()),
            Consulted::Groups => Self::Groups,
            Consulted::HostsMatching(pattern) => Self::HostsMatching(pattern.into()),
        }
    }

    /// For a variable that was read of `hosts`.
    pub fn of_hosts(name: &str, hosts: &BTreeSet<String>, scope: &Scope) -> Vec<Self> {
        let inventory = scope.run.inventory.read();
        let (many, few): (Vec<_>, Vec<_>) =
            hosts.iter().partition(|host| hosts.len() > HOSTS_LISTED && inventory.contains(host));
        let groups_of = |host: &&String| inventory.variables(host)?.get("group_names").cloned();
        let mut lists = many.iter().map(|host| groups_of(host).unwrap_or_default());
        let group = lists.next().map(|first| {
            let mut common = first.one_or_many().to_vec();
            lists.for_each(|list| common.retain(|group| list.one_or_many().contains(group)));
            let groups = inventory.groups();
            let size = |name: &String| groups.get(name).map(|hosts| hosts.one_or_many().len());
            let smallest = common.iter().map(Value::to_string).min_by_key(size);
            Self::OfGroup { group: smallest.unwrap_or_else(|| "all".into()), name: name.into() }
        });
        let single = |host: &String| Self::OfHost { host: host.clone(), name: name.into() };
        few.into_iter().map(single).chain(group).collect()
    }

    pub fn is_name(name: &str) -> bool {
        name.starts_with(PREFIX)
    }

    pub fn from_name(name: &str) -> Option<Self> {
        serde_json::from_str(name.strip_prefix(PREFIX)?).ok()
    }

    pub fn name(&self) -> Option<String> {
        serde_json::to_string(self).ok().map(|json| format!("{PREFIX}{json}"))
    }

    /// Whether it can change with no edit, just because a failed host is back.
    pub fn is_of_fleet(&self) -> bool {
        !matches!(self, Self::Environment(_) | Self::Defaults(_) | Self::Answer(_))
    }

    /// Whether other hosts can change it while the task runs, if they do not wait for each other.
    pub fn is_raced_for(&self, scope: &Scope) -> bool {
        match self {
            Self::Group(_) | Self::Groups | Self::HostsMatching(_) => {
                !scope.run.additions.lock().is_empty()
            }
            _ => self.is_of_fleet(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Environment(name) => format!("the environment variable `{name}`"),
            Self::Defaults(_) => "its `module_defaults`".into(),
            Self::Answer(name) => format!("the lookup `{name}`"),
            Self::PlayHosts(name) => format!("the hosts in `{name}`"),
            Self::Group(name) => format!("the hosts of the group `{name}`"),
            Self::Groups => "the hosts in `groups`".into(),
            Self::HostsMatching(pattern) => format!("the hosts that match `{pattern}`"),
            Self::OfHost { host, name } => format!("the variable `{name}` of {host}"),
            Self::OfGroup { group, name } => {
                format!("the variable `{name}` of a host in the group `{group}`")
            }
        }
    }

    /// `of_value` digests a value, and remembers large ones.
    pub fn digest(&self, scope: &Scope, of_value: impl Fn(Value) -> u64) -> u64 {
        let groups = || scope.run.inventory.read().groups();
        let members = |group: &str| groups().get(group).cloned().unwrap_or_default();
        let learned = |host: &str, name: &str| {
            let host = scope.run.host(host);
            let known = host.variables();
            match known.set.get(name).or_else(|| known.included.get(name)) {
                Some(value) => of_value(value.clone()),
                // The cache may have newer facts by now, so only having them counts.
                None if name == "ansible_facts" => host.has_gathered_facts().into(),
                None => known.facts.contains_key(name).into(),
            }
        };
        match self {
            Self::Environment(name) => {
                std::env::var_os(name).map_or(0, |value| digest_bytes(value.as_encoded_bytes()))
            }
            Self::Defaults(module) => written_defaults(module, scope),
            Self::Answer(_) => 0,
            Self::PlayHosts(name) => scope.magic(name).map_or(0, of_value),
            Self::Group(name) => of_value(members(name)),
            Self::Groups => of_value(groups()),
            Self::HostsMatching(pattern) => {
                let selection = scope.run.inventory.read().select(pattern);
                selection.map_or(0, |found| digest(&[found.hosts.iter().collect()]))
            }
            Self::OfHost { host, name } => learned(host, name),
            Self::OfGroup { group, name } => {
                let mut bytes = Vec::new();
                for host in members(group).one_or_many().iter().filter_map(Value::as_str) {
                    match learned(host, name) {
                        0 => {}
                        value => bytes.extend(host.bytes().chain(value.to_le_bytes())),
                    }
                }
                digest_bytes(&bytes)
            }
        }
    }
}

/// Nothing is rendered, so an entry counts if it may be for the module.
fn written_defaults(module: &str, scope: &Scope) -> u64 {
    let may_apply = |name: &str| {
        name.starts_with("group/")
            || name.rsplit('.').next() == module.rsplit('.').next()
            || refit_module::find(name).is_some_and(|named| named.name() == module)
    };
    let mut parts = Vec::new();
    for written in scope.task.iter().flat_map(|task| &task.keywords.module_defaults) {
        match written.as_map() {
            Some(entries) => parts.extend(
                entries.named().filter(|(name, _)| may_apply(name)).map(|(_, it)| it.clone()),
            ),
            None => parts.push(written.clone()),
        }
    }
    digest(&parts)
}
