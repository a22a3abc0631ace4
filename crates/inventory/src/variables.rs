//! The variables that the inventory gives a host, in Ansible's order of precedence.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value};

use super::graph::{ALL, Host, Merged};
use super::plugins::vars::{Entities, Findings, VarsPlugin};
use super::{Inventory, LOCALHOST};

impl Inventory {
    /// Nothing for an unknown host, and for one whose variables [`Self::try_variables`] refuses.
    pub fn variables(&self, host: &str) -> Option<Arc<Map>> {
        self.try_variables(host).ok().flatten()
    }

    /// Fails if a vars plugin fails for the host, or a file in `group_vars` or `host_vars` that
    /// applies to it cannot be loaded.
    pub fn try_variables(&self, name: &str) -> Result<Option<Arc<Map>>, Diagnostic> {
        let Some((index, _, host)) = self.graph.hosts.get_full(name) else {
            return match self.listed_localhost() {
                _ if !LOCALHOST.contains(&name) => Ok(None),
                Some(listed) => self.try_variables(listed),
                None => self.of_unlisted(name, || Host::with(implicit())).map(Some),
            };
        };
        if host.merged.get().is_none() {
            self.merge_from(index);
        }
        host.merged.get().cloned().transpose()
    }

    /// A task can be delegated to a host that is not listed. It has the variables of `all`.
    pub fn variables_of_delegate(&self, name: &str) -> Merged {
        self.try_variables(name)?.map_or_else(|| self.of_unlisted(name, Host::stranger), Ok)
    }

    /// Asks the vars plugins about all of these hosts at once, and gives the first fault.
    pub fn preload<'a>(&self, names: impl Iterator<Item = &'a Text>) -> Result<(), Diagnostic> {
        if !self.stages.asks_python() {
            return Ok(());
        }
        let names: Vec<_> = names.collect();
        let listed = names.iter().filter_map(|name| self.graph.hosts.get_key_value(*name));
        let new: Vec<_> = listed.filter(|(_, host)| host.merged.get().is_none()).collect();
        // One host alone is likely the first of many, as under the free strategy.
        if new.len() > 1 {
            self.merge_all(&new);
        }
        names.into_iter().try_for_each(|name| self.try_variables(name).map(drop))
    }

    /// Every map of variables that applies to some host or group, each once. What Python plugins
    /// say on demand is not among them.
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

    /// What the sources say of each group, in the order of [`Self::groups`]. It has nothing from
    /// `group_vars`.
    pub fn variables_of_groups(&self) -> impl Iterator<Item = &Map> {
        self.graph.groups.values().map(|group| &group.variables)
    }

    /// Likewise for each host, in the order of [`Self::hosts`].
    pub fn variables_of_hosts(&self) -> impl Iterator<Item = &Map> {
        self.graph.hosts.values().map(|host| &host.variables)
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

    /// Each group by itself, and then each host.
    pub(super) fn all_entities(&self) -> impl Iterator<Item = Entities> {
        let groups = (0..self.graph.groups.len()).map(|group| Entities::Groups(vec![group]));
        groups.chain(self.graph.hosts.keys().cloned().map(Entities::Host))
    }

    pub(super) fn findings<'a>(
        &'a self,
        stage: &'a [VarsPlugin],
        wanted: impl Iterator<Item = Entities>,
    ) -> Findings<'a> {
        Findings::gather(&self.plugins, stage, &self.graph, self.folders(), wanted)
    }

    /// Makes what the plugins of the `inventory` stage say a part of each group and host.
    pub(super) fn run_plugins_at_load(&mut self) -> Result<(), Diagnostic> {
        if self.stages.at_load.is_empty() {
            return Ok(());
        }
        let findings = self.findings(&self.stages.at_load, self.all_entities());
        let found = self.all_entities().map(|it| Ok(self.combine(findings.layers(&it)?)));
        let found: Vec<_> = found.collect::<Result<_, Diagnostic>>()?;
        let graph = &mut self.graph;
        let of_groups = graph.groups.values_mut().map(|group| &mut group.variables);
        let of_hosts = graph.hosts.values_mut().map(|host| &mut host.variables);
        for (variables, found) in of_groups.chain(of_hosts).zip(&found) {
            graph.hash_behaviour.combine(variables, found);
        }
        Ok(())
    }

    fn of_unlisted(&self, name: &str, host: fn() -> Host) -> Merged {
        let known = Arc::clone(self.unlisted.lock().entry(name.into()).or_default());
        let merge = || {
            let (name, host) = (Text::from(name), host());
            let wanted = self.entities_of(&name, &host).into_iter();
            self.merge(&name, &host, &self.findings(&self.stages.on_demand, wanted))
        };
        known.get_or_init(merge).clone()
    }

    /// Each request to Python carries all the groups, and each host in it may cost a
    /// decryption. So each time that a host is missed, more of the following ones go with it.
    fn merge_from(&self, index: usize) {
        let hosts = &self.graph.hosts;
        if !self.stages.asks_python() {
            return self.merge_all(&[(self.graph.name_of_host(index), &hosts[index])]);
        }
        let mut count = self.hosts_per_request.lock();
        if hosts[index].merged.get().is_none() {
            let onwards = hosts.iter().skip(index).chain(hosts.iter().take(index));
            let new = onwards.filter(|(_, host)| host.merged.get().is_none());
            self.merge_all(&new.take(*count).collect::<Vec<_>>());
            *count = count.saturating_mul(4);
        }
    }

    fn merge_all(&self, hosts: &[(&Text, &Host)]) {
        let wanted = hosts.iter().flat_map(|(name, host)| self.entities_of(name, host));
        let findings = self.findings(&self.stages.on_demand, wanted);
        for (name, host) in hosts {
            host.merged.get_or_init(|| self.merge(name, host, &findings));
        }
    }

    fn entities_of(&self, name: &Text, host: &Host) -> [Entities; 3] {
        let groups = self.graph.groups_of(host);
        [Entities::Groups(vec![ALL]), Entities::Groups(groups), Entities::Host(name.clone())]
    }

    /// Any file beats what a source says of a group, and `all` loses to other groups.
    fn merge(&self, name: &Text, host: &Host, findings: &Findings<'_>) -> Merged {
        let graph = &self.graph;
        let groups = graph.groups_of(host);
        let inline = std::iter::once(&ALL).chain(&groups);
        let mut layers: Vec<_> = inline.map(|group| &graph.groups[*group].variables).collect();
        let mut group_names: Vec<_> = groups.iter().map(|it| graph.name_of_group(*it)).collect();
        layers.extend(findings.layers(&Entities::Groups(vec![ALL]))?);
        layers.extend(findings.layers(&Entities::Groups(groups))?);
        layers.push(&host.variables);
        layers.extend(findings.layers(&Entities::Host(name.clone()))?);

        let (mut merged, name) = (self.combine(layers), name.as_str());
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
}

/// The variables of the localhost that exists without being listed.
pub fn implicit() -> Map {
    static PYTHON: LazyLock<Option<std::path::PathBuf>> = LazyLock::new(|| {
        refit_python::program_folders()
            .iter()
            .map(|it| it.join("python3"))
            .find(|path| path.is_file())
    });
    let mut variables = map! { "ansible_connection" => "local" };
    if let Some(python) = PYTHON.as_deref() {
        variables.set("ansible_python_interpreter", python);
    }
    variables
}
