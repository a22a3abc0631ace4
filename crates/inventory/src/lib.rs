//! Hosts, groups and their variables.
//!
//! [`Inventory::load`] reads the sources that `-i` names (INI, YAML, scripts and host lists), with
//! the `group_vars` and `host_vars` beside them. The [`Inventory`] then answers which hosts match a
//! pattern, and which variables a host has, in Ansible's order of precedence. `add_host` and
//! `group_by` change it during a run.
//!
//! Any other source, and any vars plugin but `host_group_vars`, runs in the user's ansible-core,
//! through [`Plugins`].
//!
//! [`Listing`] gives it in the shapes that `ansible-inventory` prints.

mod address;
mod enabled;
mod formats;
mod graph;
mod listing;
mod pattern;
mod plugins;
mod sources;
mod variables;
mod vars_folder;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub use address::split_port;
use graph::{Graph, Merged};
pub use listing::Listing;
use parking_lot::Mutex;
pub use pattern::Selection;
pub use plugins::Plugins;
use plugins::vars::{Stages, VarsPlugin};
pub use variables::implicit as implicit_localhost;
use vars_folder::VarsFolder;

use refit_config::vault::Files;
use refit_config::{Config, PatternMismatch};
use refit_event::{Event, Sink};
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value};

const LOCALHOST: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub struct Inventory {
    graph: Graph,
    sources: Vec<String>,
    /// `group_vars` and `host_vars` beside each source, and beside the playbook.
    source_folders: Vec<VarsFolder>,
    playbook_folder: Option<VarsFolder>,
    plugins: Arc<Plugins>,
    stages: Stages,
    /// How many hosts the vars plugins are asked about when one is next missed.
    hosts_per_request: Mutex<usize>,
    /// The variables of the implicit localhost, and of other delegates that no source lists.
    unlisted: Mutex<HashMap<Text, Arc<OnceLock<Merged>>>>,
    mismatch: PatternMismatch,
    sink: Arc<dyn Sink>,
    /// The value of the `groups` variable.
    groups: OnceLock<Value>,
}

impl Inventory {
    /// Reads `sources` as `-i` gives them, or the configured ones if there are none.
    ///
    /// As in Ansible, a source that does not parse is only a warning unless `config` says more. A
    /// script or plugin that fails, or a vault that stays shut, is an error. With `flush_cache`,
    /// no plugin answers from its cache.
    pub fn load(
        sources: &[String],
        files: &Files,
        config: &Config,
        plugins: Arc<Plugins>,
        flush_cache: bool,
    ) -> Result<Self, Diagnostic> {
        let sources = if sources.is_empty() { &config.inventory } else { sources };
        let sources: Vec<_> = sources.iter().map(|source| sources::absolute(source)).collect();
        let graph = sources::read_all(&sources, files, config, &plugins, !flush_cache)?;
        tracing::info!(target: "refit::inventory", "{} hosts in {}", graph.hosts.len(), sources.join(", "));
        graph.report_odd_names(&**files.sink());
        let source_folders: Vec<_> = sources
            .iter()
            .filter_map(|source| sources::folder_of(source))
            .map(|folder| VarsFolder::read(folder, &config.yaml_extensions, files))
            .collect();
        // With no folder there is nothing to ask a plugin about, and `refit check` has none.
        let stages = if source_folders.is_empty() {
            Stages::default()
        } else {
            Stages::find(&plugins, config)?
        };
        let mut inventory = Self {
            graph,
            sources,
            source_folders,
            playbook_folder: None,
            plugins,
            stages,
            hosts_per_request: Mutex::new(1),
            unlisted: Mutex::default(),
            mismatch: config.host_pattern_mismatch,
            sink: Arc::clone(files.sink()),
            groups: OnceLock::new(),
        };
        inventory.run_plugins_at_load()?;
        Ok(inventory)
    }

    /// Reads the same sources again, past the plugins' caches.
    pub fn load_again(&self, files: &Files, config: &Config) -> Result<Self, Diagnostic> {
        Self::load(&self.sources, files, config, Arc::clone(&self.plugins), true)
    }

    /// Uses the `group_vars` and `host_vars` in `dir`, in place of the previous playbook's.
    pub fn add_playbook_dir(
        &mut self,
        dir: &Path,
        files: &Files,
        config: &Config,
    ) -> Result<(), Diagnostic> {
        self.playbook_folder = Some(VarsFolder::read(dir, &config.yaml_extensions, files));
        self.find_vars_plugins(config)?;
        if !self.stages.on_demand.contains(&VarsPlugin::Native) {
            return Ok(());
        }
        // Every host needs the variables of `all`, so there is no use in going on without them.
        self.folders().try_for_each(|folder| folder.group("all").map(drop))
    }

    /// Whether a playbook or role has brought a vars plugin since [`Self::find_vars_plugins`].
    pub fn has_new_vars_plugins(&self) -> bool {
        self.stages.is_outdated(&self.plugins)
    }

    pub fn find_vars_plugins(&mut self, config: &Config) -> Result<(), Diagnostic> {
        self.stages = Stages::find(&self.plugins, config)?;
        self.graph.forget_merged_variables();
        self.unlisted.get_mut().clear();
        *self.hosts_per_request.get_mut() = 1;
        Ok(())
    }

    pub fn plugins(&self) -> &Plugins {
        &self.plugins
    }

    /// The value of `ansible_inventory_sources`.
    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    /// Whether the inventory lists `host`. It never lists the implicit localhost.
    pub fn contains(&self, host: &str) -> bool {
        self.graph.hosts.contains_key(host)
    }

    pub fn hosts(&self) -> impl ExactSizeIterator<Item = &Text> {
        self.graph.hosts.keys()
    }

    /// The value of the `groups` variable: the hosts of each group and of the groups below it.
    pub fn groups(&self) -> Value {
        let members = |group| {
            let names = self.graph.members(group).into_iter();
            names.map(|name| name.clone().trusted_if_plain_name()).collect::<Value>()
        };
        let names = self.graph.groups.keys().enumerate();
        let build = || names.map(|(group, name)| (name, members(group))).collect::<Map>().into();
        self.groups.get_or_init(build).clone()
    }

    /// What the `add_host` module does. Says whether anything changed.
    pub fn add_host(&mut self, name: &str, groups: &[impl AsRef<str>], variables: &Map) -> bool {
        let mut changed = !self.contains(name);
        let host = self.graph.add_host(name, None, &Map::new());
        if changed {
            self.graph.add_member(graph::ALL, host);
        }
        let before = self.graph.hosts[host].variables.clone();
        self.graph.set_host_variables(host, variables);
        changed |= before != self.graph.hosts[host].variables;
        for name in groups {
            let group = self.graph.add_group(name.as_ref());
            changed |= self.graph.add_member(group, host);
        }
        self.settle(host);
        changed
    }

    /// What the `group_by` module does. Says whether anything changed.
    pub fn add_to_group(&mut self, host: &str, group: &str, parents: &[impl AsRef<str>]) -> bool {
        let known = self.graph.hosts.get_index_of(host);
        let host = known.unwrap_or_else(|| self.graph.add_host(host, None, &variables::implicit()));
        let group = self.graph.add_group(group);
        let mut changed = self.graph.add_member(group, host);
        for name in parents {
            let parent = self.graph.add_group(name.as_ref());
            match self.graph.add_child(parent, group) {
                Ok(added) => changed |= added,
                Err(cycle) => self.warn(cycle.message),
            }
        }
        self.settle(host);
        changed
    }

    fn settle(&mut self, host: usize) {
        self.graph.settle_groups();
        self.graph.settle_host(host);
        self.groups.take();
    }

    fn folders(&self) -> impl Iterator<Item = &VarsFolder> {
        self.source_folders.iter().chain(&self.playbook_folder)
    }

    fn warn(&self, message: String) {
        self.sink.emit(Event::Diagnostic(&Diagnostic::warning(message)));
    }
}
