//! What templates need from the engine.

use std::path::Path;
use std::sync::Arc;

use refit_config::vault::Files;
use refit_python::Ansible;
use refit_value::{Text, Value};

/// The variables of one host at one step.
pub trait Variables: Send + Sync {
    fn get(&self, name: &str) -> Option<Variable>;
    fn names(&self) -> Vec<Text>;
    /// The step is about to use this file or folder of the jump host.
    fn found_file(&self, _: &Path) {}
    /// What the step does depends on which files match this pattern.
    fn sought_files(&self, _pattern: &str) {}
    /// What the step does depends on whether something is at this path, and on its type.
    fn tested_path(&self, _path: &str) {}
    fn consulted(&self, _: Consulted<'_>) {}
}

/// What a template depends on, besides variables and files.
#[derive(Clone, Copy)]
pub enum Consulted<'a> {
    Environment(&'a str),
    /// One that runs a command or sends a request.
    Lookup(&'a str),
    Group(&'a str),
    Groups,
    HostsMatching(&'a str),
}

pub enum Variable {
    /// Templates and vault strings inside are rendered when they are read.
    Value(Value),
    Hosts(Arc<dyn Hosts>),
}

/// `hostvars`. A host's values are rendered with that host's own variables.
pub trait Hosts: Send + Sync {
    fn names(&self) -> Vec<Text>;
    fn host(&self, name: &str) -> Option<Arc<dyn Variables>>;
}

pub trait Services: Send + Sync {
    fn decrypt(&self, vault_text: &str) -> Result<String, String>;
    /// Reads a file, and decrypts it if it is vaulted.
    fn read_file(&self, path: &Path) -> Result<Vec<u8>, String>;
    fn hosts_matching(&self, pattern: &str) -> Result<Vec<Text>, String>;
    /// A setting by Ansible's name for it, for the `config` lookup.
    fn setting(&self, name: &str) -> Option<Value>;
    /// The variable or map entry `name` held a template or a vault string, which gave `value`.
    /// Parts of `value` that nothing has read yet may still be templates.
    fn evaluated(&self, name: &str, value: &Value);
    fn learn_secret(&self, secret: &str);
    /// Has the plugins that refit lacks.
    fn ansible(&self) -> Option<&Ansible> {
        None
    }
    /// Opens the vaults that those plugins meet.
    fn files(&self) -> Option<&Files> {
        None
    }
    fn warn(&self, message: &str);
}
