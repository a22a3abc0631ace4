//! Inventory plugins and vars plugins, which run in the user's ansible-core.

mod snapshot;
pub mod source;
pub mod vars;

use std::path::PathBuf;
use std::sync::Arc;

use refit_config::Config;
use refit_config::vault::Files;
use refit_event::Sink;
use refit_python::{Ansible, Error};
use refit_value::{Map, Value};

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

    fn request(&self, operation: &str, request: Map) -> Result<Value, Error> {
        let request = request.with("extra_vars", as_sent(&self.extra_vars));
        self.ansible.converse(operation, request, |question: &str, fields: &Map| {
            refit_python::answer_about_files(&self.files, question, fields)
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
