//! What one of the user's connection plugins is told of a host.

use std::time::Duration;

use refit_host::Plugin;
use refit_module::ConnectionSettings;
use refit_playbook::Keyword;
use refit_template::Variables;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value, map};

use super::target::Options;
use super::unhonoured;
use crate::variables::Scope;

/// `scope` is that of the host that the task runs for, even if it is delegated.
pub fn of(name: &str, scope: &Scope, options: &Options<'_>) -> Result<Plugin, Diagnostic> {
    let (host, run) = (options.host, &options.host.run);
    let plugin = run.modules.connection_plugins().find(name)?;
    unhonoured::report(host, &options.of_host, &plugin.variables);
    let mut variables = rendered(host, plugin.variables.iter().map(String::as_str))?;
    let names = plugin.prefix.as_ref().map(|_| host.names()).unwrap_or_default();
    let is_extra = |name: &&str| {
        plugin.prefix.as_ref().is_some_and(|prefix| name.starts_with(prefix))
            && !variables.contains_key(*name)
    };
    let extras = rendered(host, names.iter().map(Text::as_str).filter(is_extra))?;

    let name_of = |scope: &Scope| scope.host.as_ref().map(|host| Value::from(&host.name));
    let user = options.option::<String>(&[], Keyword::RemoteUser)?;
    let user = user.or_else(|| run.config.remote_user.clone());
    // As in Ansible, a delegate gets the name of the task's host, and its own as its address.
    if plugin.variables.iter().any(|name| name == "inventory_hostname") {
        variables.set("inventory_hostname", name_of(scope));
    }
    if name_of(host) != name_of(scope) {
        let implied =
            [("ansible_host", name_of(host)), ("ansible_user", user.as_ref().map(Value::from))];
        for (name, value) in implied.into_iter().filter(|(_, value)| value.is_some()) {
            if !variables.contains_key(name) {
                variables.set(name, value);
            }
        }
    }
    let keywords = map! {
        "connection" => name,
        "remote_addr" => name_of(host),
        "remote_user" => user,
        "port" => options.option::<u16>(&[], Keyword::Port)?.or(run.config.remote_port),
        "password" => run.settings.connection_password.as_ref(),
        "timeout" => run.config.timeout,
    };
    run.secrets().learn_variables(&variables);
    run.secrets().learn_variables(&extras);
    options.secret(&["ansible_ssh_pass", "ansible_password"], None)?;

    let timeout = options.variable(&["ansible_ssh_timeout", "ansible_timeout"])?;
    let timeout = timeout.unwrap_or(Duration::from_secs(run.config.timeout.into()));
    let task = scope.task.as_ref().map(|task| task.position.to_string()).unwrap_or_default();
    let settings = ConnectionSettings { variables, extras, keywords, timeout, task: &task };
    let (route, options) = run.modules.connection_plugins().route(plugin, settings);
    // Some come from the environment or from ansible.cfg.
    run.secrets().learn_variables(&options);
    Ok(route)
}

/// Facts are left out: a node must not choose the program that the jump host runs to reach it.
fn rendered<'a>(host: &Scope, names: impl Iterator<Item = &'a str>) -> Result<Map, Diagnostic> {
    let (of_user, templar, mut variables) = (host.without_facts(), host.templar(), Map::new());
    for name in names {
        let Some(written) = of_user.defined(name) else { continue };
        if let Some(value) = templar.render_argument(&written).map_err(|it| it.diagnostic())? {
            variables.set(name, value);
        }
    }
    Ok(variables)
}
