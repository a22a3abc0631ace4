//! Facts that outlive a run. refit has the `jsonfile` cache itself, and any other runs in the
//! user's ansible-core.

mod json_files;

use std::sync::{Arc, OnceLock};

use refit_config::Config;
use refit_python::Ansible;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value, map};

use self::json_files::JsonFiles;

pub enum FactCache {
    Memory,
    JsonFiles(JsonFiles),
    Plugin(Plugin),
}

pub struct Plugin {
    name: String,
    ansible: Arc<Ansible>,
    opened: OnceLock<Result<(), Diagnostic>>,
}

impl FactCache {
    pub fn new(config: &Config, ansible: &Arc<Ansible>) -> Result<Self, Diagnostic> {
        let name = config.fact_caching.clone();
        let short = name.trim_start_matches("ansible.legacy.");
        let is_own = ansible.is_own_plugin("cache", short);
        Ok(match short.trim_start_matches("ansible.builtin.") {
            "memory" if !is_own => Self::Memory,
            "jsonfile" if !is_own => Self::JsonFiles(JsonFiles::new(config)?),
            _ => {
                Self::Plugin(Plugin { name, ansible: Arc::clone(ansible), opened: OnceLock::new() })
            }
        })
    }

    /// Fails if the cache is not installed or does not answer. Only the first call asks it.
    pub fn open(&self) -> Result<(), Diagnostic> {
        let Self::Plugin(plugin) = self else { return Ok(()) };
        plugin.opened.get_or_init(|| self.read("localhost").map(drop)).clone()
    }

    /// Nothing if there is no entry, or it has expired.
    pub fn read(&self, host: &str) -> Result<Option<Map>, Diagnostic> {
        match self {
            Self::Memory => Ok(None),
            Self::JsonFiles(files) => Ok(files.read(host)),
            Self::Plugin(plugin) => {
                Ok(plugin.request("cache.read", map! { "host" => host })?.as_map().cloned())
            }
        }
    }

    pub fn add(&self, host: &str, facts: &Map) -> Result<(), Diagnostic> {
        match self {
            Self::Memory => Ok(()),
            Self::JsonFiles(files) => files.add(host, facts).map_err(unwritable),
            Self::Plugin(plugin) => {
                let request = map! { "host" => host, "facts" => facts.clone() };
                plugin.request("cache.add", request).map(drop)
            }
        }
    }

    pub fn clear<'a>(&self, mut hosts: impl Iterator<Item = &'a Text>) -> Result<(), Diagnostic> {
        match self {
            Self::Memory => Ok(()),
            Self::JsonFiles(files) => {
                hosts.try_for_each(|host| files.clear(host)).map_err(unwritable)
            }
            Self::Plugin(plugin) => plugin
                .request("cache.clear", map! { "hosts" => hosts.collect::<Value>() })
                .map(drop),
        }
    }
}

impl Plugin {
    fn request(&self, operation: &str, request: Map) -> Result<Value, Diagnostic> {
        self.ansible.request(operation, request).map_err(|error| {
            Diagnostic::invalid(format!("cannot use the fact cache `{}`: {error}", self.name))
        })
    }
}

fn unwritable(error: std::io::Error) -> Diagnostic {
    Diagnostic::invalid(format!("cannot write to the fact cache: {error}"))
}
