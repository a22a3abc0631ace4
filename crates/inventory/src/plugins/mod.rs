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

    /// A plugin's messages may quote what it was given, and what it returns. `secrets_in` finds the
    /// secrets of the latter.
    fn request(
        &self,
        operation: &str,
        request: Map,
        graph: Option<&Graph>,
        secrets_in: fn(&Value) -> Vec<String>,
    ) -> Result<Value, Error> {
        let learn = |given: &Value| self.sink().learn_secrets(values::in_variable("", given));
        let request = request.with("extra_vars", as_sent(&self.extra_vars));
        request.values().for_each(learn);
        let answers = |question: &str, fields: &Map| match (question, graph) {
            ("inventory", Some(graph)) => Ok(snapshot::of(graph)).inspect(learn),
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
