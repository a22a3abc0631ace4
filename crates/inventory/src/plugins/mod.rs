//! Inventory plugins and vars plugins, which run in the user's ansible-core.

mod snapshot;
pub mod source;
pub mod vars;

use std::path::PathBuf;
use std::sync::Arc;

use refit_config::Config;
use refit_config::vault::Files;
use refit_event::Sink;
use refit_event::secret::values;
use refit_python::{Ansible, Error};
use refit_value::{Map, Value};

use crate::graph::Graph;

/// What the plugins are given, apart from the inventory.
pub struct Plugins {
    /// The run's one handle on ansible-core. Its modules and templates use it too.
    pub ansible: Arc<Ansible>,
    extra_vars: Arc<Map>,
    files: Files,
}

impl Plugins {
    /// The plugins beside the playbooks in `folders` count from the start.
    pub fn new(config: &Config, files: &Files, folders: &[PathBuf], extra_vars: Arc<Map>) -> Self {
        let sink = Arc::clone(files.sink());
        let ansible = Arc::new(Ansible::new(config, &sink));
        folders.iter().for_each(|folder| ansible.enter(folder));
        Self { ansible, extra_vars, files: Files::new(files.vault().clone(), sink) }
    }

    fn sink(&self) -> &dyn Sink {
        &**self.files.sink()
    }

    /// A plugin's messages may quote what it is given, before the run has looked for secrets in that.
    fn learn_given<'a>(&self, maps: impl Iterator<Item = &'a Map>) {
        let variables = maps.flat_map(Map::named);
        let found = variables.flat_map(|(name, value)| values::in_variable(name, value));
        self.sink().learn_secrets(found.collect());
    }

    fn learn_inventory(&self, graph: &Graph, hosts: impl Iterator<Item = usize>) {
        self.learn_given(graph.groups.values().map(|group| &group.variables));
        self.learn_given(hosts.map(|host| &graph.hosts[host].variables));
    }

    /// The plugin's messages may also quote what it returns. `secrets_in` finds the secrets in that.
    fn request(
        &self,
        operation: &str,
        request: Map,
        graph: Option<&Graph>,
        secrets_in: fn(&Value) -> Vec<String>,
    ) -> Result<Value, Error> {
        self.learn_given([&*self.extra_vars].into_iter());
        let request = request.with("extra_vars", as_sent(&self.extra_vars));
        let answers = |question: &str, fields: &Map| match (question, graph) {
            ("inventory", Some(graph)) => {
                self.learn_inventory(graph, 0..graph.hosts.len());
                Ok(snapshot::of(graph))
            }
            _ => refit_python::answer_about_files(&self.files, question, fields),
        };
        self.ansible.converse_discreetly(operation, request, answers, |reply| {
            self.sink().learn_secrets(secrets_in(reply));
        })
    }
}

/// A plugin may evaluate the user's own text as an expression.
fn as_sent(variables: &Map) -> Value {
    refit_python::with_trust(&variables.clone().into())
}

/// Finishes a sentence about a plugin that Ansible did not find.
fn not_found(name: &str) -> String {
    refit_python::collection_of(name)
        .map_or_else(|| "is not installed".into(), refit_python::not_in)
}
