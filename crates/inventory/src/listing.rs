//! The inventory in the shapes that `ansible-inventory` prints.

use std::cell::OnceCell;
use std::collections::HashSet;

use refit_value::map;
use refit_value::source::{Diagnostic, did_you_mean};
use refit_value::{Map, Text, Value};

use super::Inventory;
use super::graph::{ALL, PRIORITY, UNGROUPED};
use super::plugins::vars::{Entities, Findings};

/// Variables that describe the inventory, and are not part of it.
const INTERNAL: [&str; 5] = [
    "group_names",
    "inventory_dir",
    "inventory_file",
    "inventory_hostname",
    "inventory_hostname_short",
];

pub struct Listing<'a> {
    pub inventory: &'a Inventory,
    /// The hosts to show; all if there is no limit.
    allowed: Option<HashSet<Text>>,
    /// Show each variable on the group or host that sets it, not on every host that gets it.
    export: bool,
    findings: OnceCell<Findings<'a>>,
}

impl<'a> Listing<'a> {
    pub fn new(inventory: &'a Inventory, allowed: Option<HashSet<Text>>, export: bool) -> Self {
        Self { inventory, allowed, export, findings: OnceCell::new() }
    }

    pub fn host_variables(&self, name: &str) -> Result<Map, Diagnostic> {
        let inventory = self.inventory;
        let variables = match inventory.graph.hosts.get(name).filter(|_| self.export) {
            Some(host) => self.own_variables(&host.variables, &Entities::Host(name.into()))?,
            None => inventory.try_variables(name)?.as_deref().cloned().unwrap_or_default(),
        };
        Ok(variables
            .into_iter()
            .filter(|(key, _)| !INTERNAL.iter().any(|it| key.as_str() == Some(it)))
            .collect())
    }

    /// As an inventory script answers `--list`.
    pub fn flat(&self) -> Result<Map, Diagnostic> {
        let graph = &self.inventory.graph;
        let mut listing = Map::new();
        for group in graph.walk([ALL], |group| &group.children) {
            let children = graph.groups[group].children.iter().map(|it| graph.name_of_group(*it));
            let body = map! {
                "hosts" => self.hosts(group).collect::<Value>(),
                "children" => children.collect::<Value>(),
                "vars" => self.exported(group)?,
            };
            listing.set(graph.name_of_group(group), without_empty(body));
        }
        let mut hostvars = Map::new();
        for host in graph.members(ALL).into_iter().filter(|host| self.allows(host)) {
            hostvars.set(host, self.host_variables(host)?);
        }
        let meta = map! { "hostvars" => without_empty(hostvars), "profile" => "inventory_legacy" };
        Ok(without_empty(listing).with("_meta", meta))
    }

    /// As a YAML inventory is written. A host or group has its content where it first appears.
    pub fn nested(&self) -> Result<Map, Diagnostic> {
        let all = self.nest(ALL, &mut HashSet::new(), &mut HashSet::new())?;
        Ok(without_empty(map! { "all" => all }))
    }

    /// As a TOML inventory is written. A host has its variables where it first appears.
    pub fn by_group(&self) -> Result<Map, Diagnostic> {
        let graph = &self.inventory.graph;
        let (mut listing, mut seen_hosts) = (Map::new(), HashSet::new());
        self.add_group(ALL, &mut listing, &mut seen_hosts)?;
        if graph.groups[UNGROUPED].hosts.is_empty() {
            listing.take("ungrouped");
        }
        Ok(without_empty(listing))
    }

    fn add_group(
        &self,
        group: usize,
        listing: &mut Map,
        seen_hosts: &mut HashSet<Text>,
    ) -> Result<(), Diagnostic> {
        let graph = &self.inventory.graph;
        let (name, children) = (graph.name_of_group(group), &graph.groups[group].children);
        if listing.contains_key(name.as_str()) {
            return Ok(());
        }
        // It is listed before its children, but they are the first to show a host.
        listing.set(name, Map::new());
        children.iter().try_for_each(|child| self.add_group(*child, listing, seen_hosts))?;
        let children = children.iter().filter(|_| group != ALL).map(|it| graph.name_of_group(*it));
        let body = map! {
            "children" => children.collect::<Value>(),
            "hosts" => self.hosts_with_new_variables(group, seen_hosts)?,
            "vars" => self.exported(group)?,
        };
        listing.set(name, without_empty(body));
        Ok(())
    }

    fn hosts_with_new_variables(
        &self,
        group: usize,
        seen_hosts: &mut HashSet<Text>,
    ) -> Result<Map, Diagnostic> {
        let mut hosts = Map::new();
        for host in self.hosts(group) {
            let is_first = seen_hosts.insert(host.clone());
            hosts.set(host, if is_first { self.host_variables(host)? } else { Map::new() });
        }
        Ok(hosts)
    }

    /// The lines of a tree that starts at the group `name`.
    pub fn tree(&self, name: &str, with_variables: bool) -> Result<Vec<String>, Diagnostic> {
        let graph = &self.inventory.graph;
        let group = graph.find_group(name).ok_or_else(|| {
            Diagnostic::invalid(format!("there is no group `{name}`"))
                .maybe_help(did_you_mean(name, graph.groups.keys()))
        })?;
        let mut lines = Vec::new();
        self.draw(group, 0, with_variables, &mut lines)?;
        Ok(lines)
    }

    fn nest(
        &self,
        group: usize,
        seen_groups: &mut HashSet<usize>,
        seen_hosts: &mut HashSet<Text>,
    ) -> Result<Map, Diagnostic> {
        let graph = &self.inventory.graph;
        let mut children = Map::new();
        for &child in &graph.groups[group].children {
            let name = graph.name_of_group(child);
            if !seen_groups.insert(child) {
                children.set(name, Map::new());
            } else if let body = self.nest(child, seen_groups, seen_hosts)?
                && !body.is_empty()
            {
                children.set(name, body);
            }
        }
        let hosts = self.hosts_with_new_variables(group, seen_hosts)?;
        Ok(without_empty(
            map! { "children" => children, "hosts" => hosts, "vars" => self.exported(group)? },
        ))
    }

    fn draw(
        &self,
        group: usize,
        depth: usize,
        with_variables: bool,
        lines: &mut Vec<String>,
    ) -> Result<(), Diagnostic> {
        let graph = &self.inventory.graph;
        lines.push(branch(depth, &format!("@{}:", graph.name_of_group(group))));
        for child in &graph.groups[group].children {
            self.draw(*child, depth + 1, with_variables, lines)?;
        }
        for host in self.hosts(group) {
            lines.push(branch(depth + 1, host));
            if with_variables {
                lines.extend(leaves(depth + 2, &self.host_variables(host)?));
            }
        }
        if with_variables {
            lines.extend(leaves(depth + 1, &self.group_variables(group)?));
        }
        Ok(())
    }

    fn allows(&self, host: &Text) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(host))
    }

    /// The hosts of `all` are shown under the other groups.
    fn hosts(&self, group: usize) -> impl Iterator<Item = &Text> {
        let graph = &self.inventory.graph;
        let names = graph.groups[group].hosts.iter().map(|host| graph.name_of_host(*host));
        names.filter(move |host| group != ALL && self.allows(host))
    }

    fn exported(&self, group: usize) -> Result<Map, Diagnostic> {
        if self.export { self.group_variables(group) } else { Ok(Map::new()) }
    }

    fn group_variables(&self, index: usize) -> Result<Map, Diagnostic> {
        let group = &self.inventory.graph.groups[index];
        let variables = self.own_variables(&group.variables, &Entities::Groups(vec![index]))?;
        Ok(if group.priority == 1 { variables } else { variables.with(PRIORITY, group.priority) })
    }

    fn own_variables(&self, inline: &Map, entities: &Entities) -> Result<Map, Diagnostic> {
        let inventory = self.inventory;
        let findings = self.findings.get_or_init(|| {
            inventory.findings(&inventory.stages.on_demand, inventory.all_entities())
        });
        Ok(inventory.combine(std::iter::once(inline).chain(findings.layers(entities)?)))
    }
}

fn without_empty(map: Map) -> Map {
    map.into_iter().filter(|(_, value)| value.is_truthy()).collect()
}

fn branch(depth: usize, label: &str) -> String {
    if depth == 0 { label.into() } else { format!("{}--{label}", "  |".repeat(depth)) }
}

fn leaves(depth: usize, variables: &Map) -> Vec<String> {
    let mut variables: Vec<_> = variables.iter().collect();
    variables.sort_by_cached_key(|(name, _)| name.to_string());
    variables.iter().map(|(name, value)| branch(depth, &format!("{{{name} = {value}}}"))).collect()
}
