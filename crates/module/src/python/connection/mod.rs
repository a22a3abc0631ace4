//! The user's connection plugins: which variables each reads, and the route that it makes of them.

mod driver;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use refit_host::{Plugin, Secret};
use refit_python::{Ansible, Error, answer_nothing};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value, map};
use serde::Deserialize;

use self::driver::PluginDriver;

/// The connections to Windows and to network devices, which need no Python to be told apart.
const NOT_POSIX: [&str; 8] =
    ["winrm", "psrp", "network_cli", "httpapi", "netconf", "grpc", "napalm", "persistent"];

pub struct ConnectionPlugins {
    ansible: Arc<Ansible>,
    described: Mutex<HashMap<String, &'static ConnectionPlugin>>,
    /// By their settings, with the options that came of those.
    drivers: Mutex<HashMap<Secret, (Arc<PluginDriver>, Value)>>,
}

#[derive(Deserialize)]
pub struct ConnectionPlugin {
    /// After Ansible's redirects.
    name: String,
    is_for_devices: bool,
    pub variables: Vec<String>,
    /// It also takes every variable whose name starts with this.
    pub prefix: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Located {
    Found(ConnectionPlugin),
    LastTried(String),
}

/// What a task gives a connection plugin.
pub struct ConnectionSettings<'a> {
    pub variables: Map,
    /// The variables that only have the plugin's prefix.
    pub extras: Map,
    /// By the names of `PlayContext`. Variables outrank them.
    pub keywords: Map,
    pub timeout: Duration,
    /// Tells the task from others. As in Ansible, the items of a loop share a connection.
    pub task: &'a str,
}

impl ConnectionPlugins {
    pub fn new(ansible: Arc<Ansible>) -> Self {
        Self { ansible, described: Mutex::default(), drivers: Mutex::default() }
    }

    /// Refuses what is known by its name alone.
    pub fn check_name(&self, name: &str) -> Result<(), Diagnostic> {
        let (collection, short) = name.rsplit_once('.').unwrap_or(("", name));
        let is_ansibles = collection.is_empty() || collection.starts_with("ansible.");
        if is_ansibles && NOT_POSIX.contains(&short) && !self.is_own(name) {
            return Err(not_posix(name));
        }
        Ok(())
    }

    /// Whether a file in a `connection_plugins` folder has that name.
    pub fn is_own(&self, name: &str) -> bool {
        self.ansible.is_own_plugin("connection", name.trim_start_matches("ansible.legacy."))
    }

    pub fn find(&self, name: &str) -> Result<&'static ConnectionPlugin, Diagnostic> {
        self.check_name(name)?;
        if let Some(known) = self.described.lock().get(name) {
            return Ok(known);
        }
        let plugin =
            match self.ansible.request("connection_plugins.describe", map! { "name" => name }) {
                Ok(Located::Found(plugin)) => plugin,
                Ok(Located::LastTried(last)) => return Err(not_found(name, &last)),
                Err(error @ (Error::NotInstalled | Error::TooOld(_))) => {
                    let message =
                        format!("the connection `{name}` is not one of refit's own, and {error}");
                    return Err(Diagnostic::missing(message).help(NATIVE));
                }
                Err(error) => {
                    return Err(Diagnostic::invalid(format!(
                        "cannot load the connection `{name}`: {error}"
                    )));
                }
            };
        self.check_name(&plugin.name)?;
        if plugin.is_for_devices {
            return Err(not_posix(name));
        }
        let mut described = self.described.lock();
        Ok(described.entry(name.to_owned()).or_insert_with(|| Box::leak(Box::new(plugin))))
    }

    /// Also gives the plugin's options. Nothing connects yet.
    pub fn route(
        &self,
        plugin: &'static ConnectionPlugin,
        given: ConnectionSettings<'_>,
    ) -> (Plugin, Map) {
        let ConnectionSettings { variables, extras, keywords, timeout, task } = given;
        let address = variables.get("ansible_host").or(keywords.get("remote_addr"));
        let address = address.map(Value::to_string).unwrap_or_default();
        let settings =
            map! { "variables" => variables, "extras" => extras, "keywords" => keywords };
        let key = Secret(Value::from(settings.clone()).repr());
        let known = self.drivers.lock().get(&key).cloned();
        let (driver, mut options) = known.unwrap_or_else(|| {
            let driver = PluginDriver::new(&self.ansible, &plugin.name, settings.clone());
            let mut drivers = self.drivers.lock();
            drivers.entry(key.clone()).or_insert((Arc::new(driver), Value::Null)).clone()
        });
        driver.begin_task(task);
        // A failure comes again, with its kind, when a task connects. It is not kept, because a
        // later task may make what the plugin misses.
        if options.is_null()
            && let Ok(found) =
                self.ansible.converse("connection_plugins.resolve", settings, answer_nothing)
        {
            self.drivers.lock().insert(key.clone(), (Arc::clone(&driver), found.clone()));
            options = found;
        }
        let options = options.as_map().cloned();
        let options =
            options.unwrap_or_else(|| map! { "transport" => &plugin.name, "host" => &address });
        let route = Plugin {
            name: &plugin.name,
            address,
            user: options.get("remote_user").and_then(Value::as_str).map(str::to_owned),
            connect_timeout: timeout,
            settings: key,
            options: Secret(serde_json::to_string(&options).unwrap_or_default()),
            driver,
        };
        (route, options)
    }
}

const NATIVE: &str = "refit's own connections are ssh, local, docker, podman and kubectl";

fn not_posix(name: &str) -> Diagnostic {
    Diagnostic::unsupported(format!("refit does not have the connection `{name}`"))
        .help("it does not manage Windows or network devices")
}

/// `last` is the name that Ansible's redirects led to.
fn not_found(name: &str, last: &str) -> Diagnostic {
    match refit_python::collection_of(last) {
        Some(collection) => Diagnostic::missing(format!(
            "the connection `{name}` {}",
            refit_python::not_in(collection)
        )),
        None => Diagnostic::invalid(format!("the connection plugin '{name}' was not found"))
            .help(format!("{NATIVE}; others are in collections or in connection_plugins/")),
    }
}
