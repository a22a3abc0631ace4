//! The variables that the inventory gives a host, in Ansible's order of precedence.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value};

use super::graph::{ALL, Host};
use super::{Inventory, LOCALHOST};

impl Inventory {
    /// Nothing for an unknown host, and for one whose variables [`Self::try_variables`] refuses.
    pub fn variables(&self, host: &str) -> Option<Arc<Map>> {
        self.try_variables(host).ok().flatten()
    }

    /// Fails if a file in `group_vars` or `host_vars` that applies to the host cannot be loaded.
    pub fn try_variables(&self, name: &str) -> Result<Option<Arc<Map>>, Diagnostic> {
        let Some(host) = self.graph.hosts.get(name) else {
            return match self.listed_localhost() {
                _ if !LOCALHOST.contains(&name) => Ok(None),
                Some(listed) => self.try_variables(listed),
                None => self.merge(name, &Host::with(implicit())).map(Some),
            };
        };
        if let Some(merged) = host.merged.get() {
            return Ok(Some(Arc::clone(merged)));
        }
        let merged = self.merge(name, host)?;
        Ok(Some(Arc::clone(host.merged.get_or_init(|| merged))))
    }

    /// Every map of variables that applies to some host or group, each once.
    pub fn variable_maps(&self) -> impl Iterator<Item = &Map> {
        let (groups, hosts) = (&self.graph.groups, &self.graph.hosts);
        let in_files = self.folders().flat_map(|folder| {
            let of_groups = groups.keys().map(|name| folder.group(name));
            let implicit = LOCALHOST.into_iter().filter(|name| !hosts.contains_key(*name));
            let names = hosts.keys().map(Text::as_str).chain(implicit);
            of_groups.chain(names.map(|name| folder.host(name))).flatten().flatten()
        });
        let of_groups = groups.values().map(|group| &group.variables);
        of_groups.chain(hosts.values().map(|host| &host.variables)).chain(in_files)
    }

    /// The first host that is listed under one of localhost's names. It answers to all of them.
    pub(super) fn listed_localhost(&self) -> Option<&Text> {
        let listed = LOCALHOST.iter().filter_map(|name| self.graph.hosts.get_index_of(*name));
        listed.min().map(|host| self.graph.name_of_host(host))
    }

    pub(super) fn combine<'a>(&self, layers: impl IntoIterator<Item = &'a Map>) -> Map {
        let mut merged = Map::new();
        for layer in layers {
            self.graph.hash_behaviour.combine(&mut merged, layer);
        }
        merged
    }

    fn merge(&self, name: &str, host: &Host) -> Result<Arc<Map>, Diagnostic> {
        let mut merged = self.combine(self.layers(name, host)?);
        let groups = self.graph.groups_of(host).into_iter();
        let mut group_names: Vec<_> = groups.map(|it| self.graph.name_of_group(it)).collect();
        group_names.sort_by_key(|name| name.as_str());
        let short = name.split_once('.').filter(|_| name.parse::<IpAddr>().is_err());
        merged.set("inventory_hostname", Text::from(name).trusted_if_plain_name());
        merged.set(
            "inventory_hostname_short",
            Text::from(short.map_or(name, |(short, _)| short)).trusted_if_plain_name(),
        );
        merged.set("group_names", group_names.into_iter().collect::<Value>());
        Ok(Arc::new(merged))
    }

    /// Lowest first. Any file beats what a source says of a group, and `all` loses to other groups.
    fn layers<'a>(&'a self, name: &str, host: &'a Host) -> Result<Vec<&'a Map>, Diagnostic> {
        let graph = &self.graph;
        let groups = graph.groups_of(host);
        let inline = std::iter::once(&ALL).chain(&groups);
        let mut layers: Vec<_> = inline.map(|group| &graph.groups[*group].variables).collect();
        for level in [&[ALL], groups.as_slice()] {
            for folder in self.folders() {
                for group in level {
                    layers.extend(folder.group(graph.name_of_group(*group))?);
                }
            }
        }
        layers.push(&host.variables);
        for folder in self.folders() {
            layers.extend(folder.host(name)?);
        }
        Ok(layers)
    }
}

/// The variables of the localhost that exists without being listed.
pub fn implicit() -> Map {
    static PYTHON: LazyLock<Option<std::path::PathBuf>> = LazyLock::new(|| {
        let folders = std::env::var_os("PATH")?;
        std::env::split_paths(&folders).map(|it| it.join("python3")).find(|path| path.is_file())
    });
    let mut variables = map! { "ansible_connection" => "local" };
    if let Some(python) = PYTHON.as_deref() {
        variables.set("ansible_python_interpreter", python);
    }
    variables
}
