//! One host's facts, the variables that tasks have set for it, and its counts for the recap.

use std::sync::Arc;

use parking_lot::Mutex;
use refit_config::Config;
use refit_event::Tally;
use refit_module::TaskFailure;
use refit_value::{Map, Text, Value};

pub struct HostState {
    pub name: Text,
    variables: Mutex<HostVariables>,
    pub progress: Mutex<Progress>,
}

/// Cheap to clone, so that each task can take a snapshot.
#[derive(Clone, Default)]
pub struct HostVariables {
    /// `ansible_facts`, and each fact under its own name.
    pub facts: Arc<Map>,
    /// From `include_vars`.
    pub included: Arc<Map>,
    /// From `set_fact` and `register`.
    pub set: Arc<Map>,
}

#[derive(Default)]
pub struct Progress {
    pub tally: Tally,
    pub failed: bool,
    pub unreachable: bool,
    /// Those that no `rescue` has dealt with so far.
    pub failures: Vec<TaskFailure>,
}

impl HostState {
    pub fn new(name: Text) -> Self {
        let host = Self { name, variables: Mutex::default(), progress: Mutex::default() };
        host.clear_facts();
        host
    }

    pub fn variables(&self) -> HostVariables {
        self.variables.lock().clone()
    }

    pub fn tally(&self) -> Tally {
        self.progress.lock().tally
    }

    /// Whether it has failed or was unreachable, and so takes no part in further plays.
    pub fn is_lost(&self) -> bool {
        let progress = self.progress.lock();
        progress.failed || progress.unreachable
    }

    pub fn is_unreachable(&self) -> bool {
        self.progress.lock().unreachable
    }

    pub fn set(&self, variables: &Map) {
        Arc::make_mut(&mut self.variables.lock().set).update(variables);
    }

    pub fn include(&self, variables: &Map, config: &Config) {
        config
            .hash_behaviour
            .combine(Arc::make_mut(&mut self.variables.lock().included), variables);
    }

    pub fn add_facts(&self, new: &Map, config: &Config) {
        let mut variables = self.variables.lock();
        add_facts(Arc::make_mut(&mut variables.facts), new, config);
    }

    pub fn has_gathered_facts(&self) -> bool {
        let facts = self.variables().facts;
        facts
            .get("ansible_facts")
            .is_some_and(|facts| facts.get("_ansible_facts_gathered").is_some())
    }

    pub fn clear_facts(&self) {
        self.variables.lock().facts = Arc::new(refit_value::map! { "ansible_facts" => Map::new() });
    }
}

/// Adds each fact twice: to `ansible_facts` without its `ansible_` prefix, and as a variable with
/// it.
pub fn add_facts(variables: &mut Map, new: &Map, config: &Config) {
    let mut facts =
        variables.get("ansible_facts").and_then(Value::as_map).cloned().unwrap_or_default();
    for (name, value) in new.named() {
        let is_local = name == "ansible_local";
        facts.set(name.strip_prefix("ansible_").filter(|_| !is_local).unwrap_or(name), value);
        if (config.inject_facts_as_vars || is_local) && !steers_connection(name) {
            variables.set(name, value);
        }
    }
    variables.set("ansible_facts", facts);
}

/// Facts come from the node. They must not be able to change how refit connects to it, or what it
/// runs.
fn steers_connection(name: &str) -> bool {
    const NAMES: [&str; 8] = [
        "host",
        "port",
        "user",
        "password",
        "connection",
        "private_key_file",
        "remote_tmp",
        "host_key_checking",
    ];
    const PREFIXES: [&str; 5] = ["ssh_", "become", "sudo_", "su_", "shell_"];
    const CLIENTS: [&str; 3] = ["docker_", "podman_", "kubectl_"];
    name.strip_prefix("ansible_").is_some_and(|name| {
        let is_fact = name.starts_with("ssh_host_key_") && name.contains("_public");
        // Docker names a network interface `docker_gwbridge`.
        let is_of_client =
            CLIENTS.iter().any(|it| name.starts_with(it)) && !name.ends_with("bridge");
        NAMES.contains(&name)
            || is_of_client
            || name.ends_with("_interpreter")
            || (PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !is_fact)
    })
}
