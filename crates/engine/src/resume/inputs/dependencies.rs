//! Digests of what a task read besides its own variables and files: other hosts, and its
//! surroundings.

use std::collections::BTreeSet;

use refit_value::Value;

use crate::resume::format::{Inputs, digest, digest_bytes};
use crate::variables::{Dependency, Scope};

/// The journal stores a dependency among the variables, as this prefix and JSON. No variable's name
/// starts with it.
const PREFIX: char = '\0';
/// If a task reads a variable of more hosts than this, a group stands for them. Otherwise the
/// journal would grow with the square of the hosts.
const HOSTS_LISTED: usize = 8;

pub fn is_name(name: &str) -> bool {
    name.starts_with(PREFIX)
}

pub fn name(dependency: &Dependency) -> Option<String> {
    serde_json::to_string(dependency).ok().map(|json| format!("{PREFIX}{json}"))
}

/// The dependencies among a task's inputs, each with the digest that it had.
pub fn stored(inputs: &Inputs) -> impl Iterator<Item = (Dependency, u64)> {
    let parse = |name: &str| serde_json::from_str::<Dependency>(name.strip_prefix(PREFIX)?).ok();
    inputs.variables.iter().filter_map(move |(name, then)| Some((parse(name)?, *then)))
}

/// Whether a lookup of the task ran a command or sent a request.
pub fn has_lookup_answers(inputs: &Inputs) -> bool {
    stored(inputs).any(|(dependency, _)| matches!(dependency, Dependency::Answer(_)))
}

/// The dependencies for a variable that was read of `hosts` through `hostvars`.
pub fn of_hosts(name: &str, hosts: &BTreeSet<String>, scope: &Scope) -> Vec<Dependency> {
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
        Dependency::OfGroup { group: smallest.unwrap_or_else(|| "all".into()), name: name.into() }
    });
    let single = |host: &String| Dependency::OfHost { host: host.clone(), name: name.into() };
    few.into_iter().map(single).chain(group).collect()
}

/// Whether it is about other hosts. It can then change without an edit, because a failed host is
/// back.
pub fn is_about_hosts(dependency: &Dependency) -> bool {
    !matches!(
        dependency,
        Dependency::Environment(_) | Dependency::Defaults(_) | Dependency::Answer(_)
    )
}

/// Whether, under the free strategy, other hosts can change it while the task runs.
pub fn is_racy(dependency: &Dependency, scope: &Scope) -> bool {
    match dependency {
        Dependency::Group(_) | Dependency::Groups | Dependency::HostsMatching(_) => {
            scope.run.inventory.has_additions()
        }
        _ => is_about_hosts(dependency),
    }
}

pub fn describe(dependency: &Dependency) -> String {
    match dependency {
        Dependency::Environment(name) => format!("the environment variable `{name}`"),
        Dependency::Defaults(_) => "its `module_defaults`".into(),
        Dependency::Answer(name) => format!("the lookup `{name}`"),
        Dependency::PlayHosts(name) => format!("the hosts in `{name}`"),
        Dependency::Group(name) => format!("the hosts of the group `{name}`"),
        Dependency::Groups => "the hosts in `groups`".into(),
        Dependency::HostsMatching(pattern) => format!("the hosts that match `{pattern}`"),
        Dependency::OfHost { host, name } => format!("the variable `{name}` of {host}"),
        Dependency::OfGroup { group, name } => {
            format!("the variable `{name}` of a host in the group `{group}`")
        }
    }
}

/// `of_value` digests a value, and caches the digests of lists and dicts.
pub fn digest_of(dependency: &Dependency, scope: &Scope, of_value: impl Fn(Value) -> u64) -> u64 {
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
    match dependency {
        Dependency::Environment(name) => {
            std::env::var_os(name).map_or(0, |value| digest_bytes(value.as_encoded_bytes()))
        }
        Dependency::Defaults(module) => written_defaults(module, scope),
        Dependency::Answer(_) => 0,
        Dependency::PlayHosts(name) => scope.magic(name).map_or(0, of_value),
        Dependency::Group(name) => of_value(members(name)),
        Dependency::Groups => of_value(groups()),
        Dependency::HostsMatching(pattern) => {
            let hosts = scope.run.inventory.read().hosts_matching(pattern);
            hosts.map_or(0, |hosts| digest(&[hosts.iter().collect()]))
        }
        Dependency::OfHost { host, name } => learned(host, name),
        Dependency::OfGroup { group, name } => {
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

/// `module_defaults` is not rendered here, so every entry that might apply to the module counts.
fn written_defaults(module: &str, scope: &Scope) -> u64 {
    let may_apply = |name: &str| {
        name.starts_with("group/")
            || name.rsplit('.').next() == module.rsplit('.').next()
            || scope.run.modules.takes_defaults(module, name)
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
