//! Which hosts and groups there are, and what is in what. Both are known by their index.

use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};
use refit_config::{Config, GroupNames, HashBehaviour};
use refit_event::{Event, Sink};
use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value};

pub const ALL: usize = 0;
pub const UNGROUPED: usize = 1;
pub const PRIORITY: &str = "ansible_group_priority";
const MAX_DEPTH: usize = 100;

/// A host's variables with those of its groups and of the vars plugins.
pub type Merged = Result<Arc<Map>, Diagnostic>;

pub struct Graph {
    pub hosts: IndexMap<Text, Host>,
    pub groups: IndexMap<Text, Group>,
    pub hash_behaviour: HashBehaviour,
    group_names: GroupNames,
    /// The names of groups, as they were written, that could not be those of variables.
    odd_names: IndexSet<Text>,
    /// The groups before this one have a parent, or are `all`.
    first_unsettled: usize,
}

#[derive(Default)]
pub struct Host {
    pub variables: Map,
    /// The groups that list it themselves.
    pub groups: Vec<usize>,
    pub merged: OnceLock<Merged>,
}

impl Host {
    pub fn with(variables: Map) -> Self {
        Self { variables, ..Self::default() }
    }

    /// One that no source lists, and that is not localhost.
    pub fn stranger() -> Self {
        Self { groups: vec![UNGROUPED], ..Self::with(of_no_source()) }
    }
}

#[derive(Default)]
pub struct Group {
    pub variables: Map,
    pub hosts: IndexSet<usize>,
    pub children: Vec<usize>,
    pub priority: i64,
    parents: Vec<usize>,
    /// The longest way up to `all`.
    depth: usize,
}

impl Graph {
    pub fn new(config: &Config) -> Self {
        let mut graph = Self {
            hosts: IndexMap::new(),
            groups: IndexMap::new(),
            hash_behaviour: config.hash_behaviour,
            group_names: config.force_valid_group_names,
            odd_names: IndexSet::new(),
            first_unsettled: UNGROUPED,
        };
        graph.add_group("all");
        graph.add_group("ungrouped");
        graph.settle_groups();
        graph
    }

    /// The port and the `first` variables count only if the host is new.
    pub fn add_host(&mut self, name: &str, port: Option<i64>, first: &Map) -> usize {
        self.hosts.get_index_of(name).unwrap_or_else(|| {
            let mut variables = of_no_source();
            variables.update(first);
            if let Some(port) = port {
                variables.set("ansible_port", port);
            }
            self.hosts.insert_full(name.into(), Host::with(variables)).0
        })
    }

    pub fn find_group(&self, name: &str) -> Option<usize> {
        self.groups.get_index_of(&self.group_name(name))
    }

    pub fn add_group(&mut self, name: &str) -> usize {
        if as_variable(name) != name {
            self.odd_names.insert(name.into());
        }
        let entry = self.groups.entry(self.group_name(name));
        let group = entry.index();
        entry.or_insert_with(|| Group { priority: 1, ..Group::default() });
        group
    }

    fn group_name(&self, name: &str) -> Text {
        match self.group_names {
            GroupNames::Keep | GroupNames::KeepSilently => name.into(),
            GroupNames::Replace | GroupNames::ReplaceSilently => as_variable(name).into(),
        }
    }

    /// Names that are kept work well, so only `-v` shows them.
    pub fn report_odd_names(&self, sink: &dyn Sink) {
        if self.odd_names.is_empty() {
            return;
        }
        let names = self.odd_names.iter().map(Text::as_str).collect::<Vec<_>>().join(", ");
        let found = |what| format!("Invalid characters were found in group names {what}: {names}");
        match self.group_names {
            GroupNames::Keep => {
                let message = &found("but not replaced");
                sink.emit(Event::Note { verbosity: 1, host: None, message });
            }
            GroupNames::Replace => {
                let warning = Diagnostic::warning(found("and automatically replaced"));
                sink.emit(Event::Diagnostic(&warning));
            }
            GroupNames::KeepSilently | GroupNames::ReplaceSilently => {}
        }
    }

    pub fn set_host_variables(&mut self, host: usize, variables: &Map) {
        let host = &mut self.hosts[host];
        self.hash_behaviour.combine(&mut host.variables, variables);
        host.merged.take();
    }

    pub fn set_group_variables(
        &mut self,
        group: usize,
        mut variables: Map,
    ) -> Result<(), Diagnostic> {
        let group = &mut self.groups[group];
        if let Some(priority) = variables.take(PRIORITY) {
            group.priority = priority.to_int().ok_or_else(|| {
                Diagnostic::invalid(format!("`{PRIORITY}` must be a whole number"))
            })?;
        }
        self.hash_behaviour.combine(&mut group.variables, &variables);
        Ok(())
    }

    /// Says whether the host is new to the group.
    pub fn add_member(&mut self, group: usize, host: usize) -> bool {
        let added = self.groups[group].hosts.insert(host);
        if added {
            self.hosts[host].groups.push(group);
            self.hosts[host].merged.take();
        }
        added
    }

    /// Says whether the child is new to the parent.
    pub fn add_child(&mut self, parent: usize, child: usize) -> Result<bool, Diagnostic> {
        if self.groups[child].parents.contains(&parent) {
            return Ok(false);
        }
        if self.walk([parent], |group| &group.parents).contains(&child) || child == ALL {
            let [parent, child] = [parent, child].map(|group| self.name_of_group(group));
            return Err(Diagnostic::invalid(format!(
                "the group `{child}` cannot be a child of `{parent}`: it would contain itself"
            )));
        }
        if self.groups[parent].depth + self.height(child) >= MAX_DEPTH {
            let message = format!("groups nest past the limit of {MAX_DEPTH} levels");
            return Err(Diagnostic::past_limit(message));
        }
        self.link(parent, child);
        Ok(true)
    }

    /// The longest way down from the group.
    fn height(&self, group: usize) -> usize {
        let below = |level: &IndexSet<usize>| {
            let children = level.iter().flat_map(|group| &self.groups[*group].children);
            Some(children.copied().collect::<IndexSet<_>>()).filter(|level| !level.is_empty())
        };
        std::iter::successors(below(&IndexSet::from([group])), below).count()
    }

    fn link(&mut self, parent: usize, child: usize) {
        self.groups[parent].children.push(child);
        self.groups[child].parents.push(parent);
        let mut pending = vec![(child, self.groups[parent].depth + 1)];
        while let Some((group, depth)) = pending.pop() {
            let group = &mut self.groups[group];
            if depth > group.depth {
                group.depth = depth;
                pending.extend(group.children.iter().map(|child| (*child, depth + 1)));
            }
        }
        for group in self.walk([child], |group| &group.children) {
            for host in &self.groups[group].hosts {
                self.hosts[*host].merged.take();
            }
        }
    }

    /// Puts each group that has no parent under `all`.
    pub fn settle_groups(&mut self) {
        for group in
            std::mem::replace(&mut self.first_unsettled, self.groups.len())..self.groups.len()
        {
            if self.groups[group].parents.is_empty() {
                self.link(ALL, group);
            }
        }
    }

    /// Keeps the host in `ungrouped` exactly if it is in no other group but `all`.
    pub fn settle_host(&mut self, host: usize) {
        let groups = &mut self.hosts[host].groups;
        if groups.iter().all(|group| *group <= UNGROUPED) {
            self.add_member(UNGROUPED, host);
        } else if groups.contains(&UNGROUPED) {
            groups.retain(|group| *group != UNGROUPED);
            self.groups[UNGROUPED].hosts.shift_remove(&host);
        }
    }

    pub fn forget_merged_variables(&mut self) {
        for host in self.hosts.values_mut() {
            host.merged.take();
        }
    }

    pub fn name_of_group(&self, group: usize) -> &Text {
        self.groups.get_index(group).expect("no group is ever removed").0
    }

    pub fn name_of_host(&self, host: usize) -> &Text {
        self.hosts.get_index(host).expect("no host is ever removed").0
    }

    /// The group's own hosts, then those of its children, then of theirs.
    pub fn members(&self, group: usize) -> Vec<&Text> {
        let below = self.walk([group], |group| &group.children);
        let hosts: IndexSet<_> =
            below.iter().flat_map(|group| &self.groups[*group].hosts).collect();
        hosts.into_iter().map(|host| self.name_of_host(*host)).collect()
    }

    /// Every group of the host but `all`, with the one whose variables win last.
    pub fn groups_of(&self, host: &Host) -> Vec<usize> {
        let above = self.walk(host.groups.iter().copied(), |group| &group.parents);
        let mut groups: Vec<_> = above.into_iter().filter(|group| *group != ALL).collect();
        groups.sort_by_key(|&index| {
            let group = &self.groups[index];
            (group.depth, group.priority, self.name_of_group(index).as_str())
        });
        groups
    }

    /// The groups in `start` and all that `next` leads to, breadth first.
    pub fn walk(
        &self,
        start: impl IntoIterator<Item = usize>,
        next: fn(&Group) -> &Vec<usize>,
    ) -> IndexSet<usize> {
        let mut found: IndexSet<_> = start.into_iter().collect();
        let mut visited = 0;
        while let Some(&group) = found.get_index(visited) {
            found.extend(next(&self.groups[group]));
            visited += 1;
        }
        found
    }
}

fn as_variable(name: &str) -> String {
    let valid = |at, c: char| c.is_alphabetic() || (at > 0 && c.is_numeric());
    name.char_indices().map(|(at, c)| if valid(at, c) { c } else { '_' }).collect()
}

fn of_no_source() -> Map {
    map! { "inventory_file" => Value::Null, "inventory_dir" => Value::Null }
}
