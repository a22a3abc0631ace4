//! Which vars plugins run and when, and what they say of some hosts and groups.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use refit_config::{Config, VarsStage, VarsTiming};
use refit_event::secret::values;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value, map};

use super::{Plugins, snapshot};
use crate::graph::Graph;
use crate::vars_folder::VarsFolder;

const NATIVE: &str = "ansible.builtin.host_group_vars";

#[derive(Clone, PartialEq)]
pub enum VarsPlugin {
    /// `host_group_vars`, which refit has itself.
    Native,
    Python(String),
}

/// The plugins of each stage. Of two that set a variable, the later wins.
#[derive(Default)]
pub struct Stages {
    /// Asked once, about the folders of the sources. What they say becomes part of the inventory.
    pub at_load: Vec<VarsPlugin>,
    pub on_demand: Vec<VarsPlugin>,
    /// The user's own plugins, as they were when the lists were made.
    own: HashSet<String>,
}

impl Stages {
    /// Starts Python only if there is a plugin other than `host_group_vars`.
    pub fn find(plugins: &Plugins, config: &Config) -> Result<Self, Diagnostic> {
        let mut stages = Self { own: plugins.ansible.own_plugins("vars"), ..Self::default() };
        let enabled = &config.vars_plugins_enabled;
        let is_native = |name: &&String| {
            ["", "ansible.builtin.", "ansible.legacy."]
                .iter()
                .any(|prefix| name.strip_prefix(prefix) == Some("host_group_vars"))
        };
        let mut names: Vec<_> = stages.own.iter().cloned().collect();
        names.sort();
        names.extend(enabled.iter().filter(|name| !is_native(name)).cloned());
        if names.is_empty() {
            if !enabled.is_empty() {
                stages.add(NATIVE, None, config);
            }
            return Ok(stages);
        }
        let found =
            plugins.request("vars.find", Map::new(), None, |_| Vec::new()).map_err(|error| {
                let names = names.join("`, `");
                Diagnostic::invalid(format!("cannot run the vars plugin `{names}`: {error}"))
            })?;
        for entry in found.one_or_many() {
            let text = |key| entry.get(key).and_then(Value::as_str);
            let name = text("name").unwrap_or_default();
            if entry.get("missing").is_some() {
                let why = super::not_found(name);
                return Err(Diagnostic::invalid(format!("the vars plugin `{name}` {why}")));
            }
            stages.add(name, text("stage"), config);
        }
        Ok(stages)
    }

    fn add(&mut self, name: &str, stage: Option<&str>, config: &Config) {
        let (plugin, stage) = match stage {
            _ if name == NATIVE => (VarsPlugin::Native, config.host_group_vars_stage),
            None => (VarsPlugin::Python(name.into()), None),
            Some("inventory") => (VarsPlugin::Python(name.into()), Some(VarsStage::Inventory)),
            Some("task") => (VarsPlugin::Python(name.into()), Some(VarsStage::Task)),
            Some(_) => (VarsPlugin::Python(name.into()), Some(VarsStage::All)),
        };
        let stage = stage.unwrap_or(match config.run_vars_plugins {
            VarsTiming::Demand => VarsStage::Task,
            VarsTiming::Start => VarsStage::Inventory,
        });
        if stage != VarsStage::Task {
            self.at_load.push(plugin.clone());
        }
        if stage != VarsStage::Inventory {
            self.on_demand.push(plugin);
        }
    }

    /// Whether a playbook or a role has brought another plugin.
    pub fn is_outdated(&self, plugins: &Plugins) -> bool {
        self.own != plugins.ansible.own_plugins("vars")
    }

    pub fn asks_python(&self) -> bool {
        self.on_demand.iter().any(|plugin| *plugin != VarsPlugin::Native)
    }
}

/// What a plugin is asked about in one call.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Entities {
    /// With the one whose variables win last.
    Groups(Vec<usize>),
    Host(Text),
}

/// What some plugins say in some folders.
pub struct Findings<'a> {
    graph: &'a Graph,
    folders: Vec<&'a VarsFolder>,
    stage: &'a [VarsPlugin],
    /// For each folder, one map for each Python plugin. A fault is kept until it is of use, because
    /// a run may lack the keys for hosts that it leaves alone.
    answers: HashMap<Entities, Result<Vec<Map>, Diagnostic>>,
}

impl<'a> Findings<'a> {
    /// Makes one request for all that is `wanted`, and none if no plugin is in Python.
    pub fn gather(
        plugins: &Plugins,
        stage: &'a [VarsPlugin],
        graph: &'a Graph,
        folders: impl Iterator<Item = &'a VarsFolder>,
        wanted: impl Iterator<Item = Entities>,
    ) -> Self {
        let mut findings =
            Self { graph, folders: folders.collect(), stage, answers: HashMap::new() };
        if findings.in_python().next().is_some() && !findings.folders.is_empty() {
            findings.ask(plugins, wanted.collect());
        }
        findings
    }

    /// The variables of `entities`, lowest first.
    pub fn layers(&self, entities: &Entities) -> Result<Vec<&Map>, Diagnostic> {
        let answers = self.answers.get(entities).map(Result::as_ref).transpose();
        let mut answers = answers.map_err(Clone::clone)?.into_iter().flatten();
        let mut layers = Vec::new();
        for folder in &self.folders {
            for plugin in self.stage {
                match (plugin, entities) {
                    (VarsPlugin::Python(_), _) => layers.extend(answers.next()),
                    (VarsPlugin::Native, Entities::Host(name)) => layers.extend(folder.host(name)?),
                    (VarsPlugin::Native, Entities::Groups(groups)) => {
                        for group in groups {
                            layers.extend(folder.group(self.graph.name_of_group(*group))?);
                        }
                    }
                }
            }
        }
        Ok(layers)
    }

    fn in_python(&self) -> impl Iterator<Item = &String> {
        self.stage.iter().filter_map(|plugin| match plugin {
            VarsPlugin::Native => None,
            VarsPlugin::Python(name) => Some(name),
        })
    }

    fn ask(&mut self, plugins: &Plugins, wanted: IndexSet<Entities>) {
        let graph = self.graph;
        let hosts = wanted.iter().filter_map(|entities| match entities {
            Entities::Host(name) => graph.hosts.get_index_of(name),
            Entities::Groups(_) => None,
        });
        let hosts: Vec<_> = hosts.collect();
        plugins.learn_inventory(graph, hosts.iter().copied());
        let queries = wanted.iter().map(|entities| match entities {
            Entities::Host(name) => map! { "host" => name },
            Entities::Groups(groups) => {
                let names = groups.iter().map(|group| graph.name_of_group(*group));
                map! { "groups" => names.collect::<Value>() }
            }
        });
        let request = map! {
            "plugins" => self.in_python().collect::<Value>(),
            "vars_folders" => self.folders.iter().map(|it| it.path.as_path()).collect::<Value>(),
            "queries" => queries.collect::<Value>(),
            "inventory" => snapshot::with_only(graph, &hosts),
        };
        let reply = plugins.request("vars.ask", request, Some(graph), secrets_in);
        for (index, entities) in wanted.into_iter().enumerate() {
            let answer = match &reply {
                Ok(reply) => layers_in(reply.one_or_many().get(index)),
                Err(error) => Err(format!("cannot run the vars plugins: {error}")),
            };
            self.answers.insert(entities, answer.map_err(Diagnostic::invalid));
        }
    }
}

/// A plugin may have decrypted its variables, so they are as secret as those of a vaulted file.
fn secrets_in(reply: &Value) -> Vec<String> {
    let layers = reply.one_or_many().iter().filter_map(|answer| answer.get("layers"));
    layers.flat_map(Value::one_or_many).flat_map(|layer| values::in_vault("", layer)).collect()
}

fn layers_in(answer: Option<&Value>) -> Result<Vec<Map>, String> {
    let part = |key| answer.and_then(|answer| answer.get(key));
    let layers =
        part("layers").ok_or_else(|| part("failed").cloned().unwrap_or_default().to_string())?;
    Ok(layers.one_or_many().iter().map(|it| it.as_map().cloned().unwrap_or_default()).collect())
}
