//! How a task reaches its host. Variables outrank keywords, and keywords outrank settings.

use std::time::Duration;

use refit_host::{Become, BecomeMethod, Route, Secret, Ssh, Target};
use refit_module::{ConnectionPlugins, FromParam};
use refit_playbook::{Keyword, Keywords};
use refit_value::source::Diagnostic;

use super::{connection_plugin, container, unhonoured};
use crate::variables::{Resolver, Scope};

/// How to connect to the scope's own host, or to `other`.
pub fn of(scope: &Scope, other: Option<&str>) -> Result<Target, Diagnostic> {
    let delegated = other.map(|name| scope.for_host(name)).transpose()?;
    let none = Keywords::default();
    let keywords = scope.task.as_ref().map_or(&none, |task| &task.keywords);
    let host = delegated.as_ref().unwrap_or(scope);
    let options = Options {
        host,
        of_host: Resolver::new(host, keywords),
        of_task: Resolver::new(scope, keywords),
    };
    let route = options.route(scope)?;
    // A plugin has variables and a shell of its own.
    if !matches!(route, Route::Plugin(_)) {
        unhonoured::report(host, &options.of_host, &[]);
        unhonoured::check_shell(host, &options.of_host)?;
    }
    Ok(Target {
        escalation: options.escalation(&route)?,
        remote_tmp: options
            .variable(&["ansible_remote_tmp"])?
            .or_else(|| scope.run.config.remote_tmp.clone()),
        route,
    })
}

pub(super) struct Options<'a> {
    pub host: &'a Scope,
    pub of_host: Resolver<'a>,
    /// A delegated task's keywords still see the variables of the host that it runs for.
    of_task: Resolver<'a>,
}

impl Options<'_> {
    /// The first of `names` that is set.
    pub fn variable<T: FromParam>(&self, names: &[&str]) -> Result<Option<T>, Diagnostic> {
        names
            .iter()
            .find_map(|name| self.of_host.read(name, self.host.defined(name).as_ref()).transpose())
            .transpose()
    }

    pub fn option<T: FromParam>(
        &self,
        names: &[&str],
        keyword: Keyword,
    ) -> Result<Option<T>, Diagnostic> {
        self.variable(names)?.map_or_else(|| self.of_task.get(keyword), |value| Ok(Some(value)))
    }

    pub fn secret(
        &self,
        names: &[&str],
        default: Option<&String>,
    ) -> Result<Option<Secret>, Diagnostic> {
        let password = self
            .variable::<String>(names)?
            .or_else(|| default.cloned())
            .filter(|it| !it.is_empty());
        Ok(password.inspect(|password| self.host.run.sink().learn_secret(password)).map(Secret))
    }

    fn route(&self, scope: &Scope) -> Result<Route, Diagnostic> {
        let config = &self.host.run.config;
        let name = self.option::<String>(&["ansible_connection"], Keyword::Connection)?;
        let name = name.as_ref().unwrap_or(&config.transport);
        Ok(match connection(name, self.host.run.modules.connection_plugins()) {
            Connection::Plugin => {
                Route::Plugin(Box::new(connection_plugin::of(name, scope, self)?))
            }
            Connection::Local => Route::Local,
            Connection::Ssh => Route::Ssh(Box::new(self.ssh()?)),
            Connection::Paramiko => Route::Ssh(Box::new(self.paramiko()?)),
            Connection::Container(client) => {
                Route::Container(Box::new(container::of(client, self)?))
            }
        })
    }

    fn ssh(&self) -> Result<Ssh, Diagnostic> {
        let (config, settings) = (&self.host.run.config, &self.host.run.settings);
        let name = self.host.host.as_ref().map(|host| host.name.to_string());
        let mut args = Vec::new();
        for (name, default) in [
            ("ansible_ssh_args", &config.ssh_args),
            ("ansible_ssh_common_args", &config.ssh_common_args),
            ("ansible_ssh_extra_args", &config.ssh_extra_args),
        ] {
            args.extend(
                words(name, self.variable(&[name])?.or_else(|| default.clone()))?
                    .unwrap_or_default(),
            );
        }
        let default_key =
            config.private_key_file.as_ref().map(|path| path.to_string_lossy().into_owned());
        let passwords = ["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"];
        let checking =
            self.variable(&["ansible_ssh_host_key_checking", "ansible_host_key_checking"])?;
        let timeout = self.variable(&["ansible_ssh_timeout", "ansible_timeout"])?;
        Ok(Ssh {
            host: self
                .variable(&["ansible_ssh_host", "ansible_host"])?
                .or(name)
                .unwrap_or_default(),
            port: self
                .option(&["ansible_ssh_port", "ansible_port"], Keyword::Port)?
                .or(config.remote_port),
            user: self
                .option(&["ansible_ssh_user", "ansible_user"], Keyword::RemoteUser)?
                .or_else(|| config.remote_user.clone()),
            private_key: self
                .variable(&["ansible_ssh_private_key_file", "ansible_private_key_file"])?
                .or(default_key),
            password: self.secret(&passwords, settings.connection_password.as_ref())?,
            args,
            executable: self
                .variable(&["ansible_ssh_executable"])?
                .unwrap_or_else(|| config.ssh_executable.clone()),
            connect_timeout: timeout.unwrap_or(Duration::from_secs(config.timeout.into())),
            host_key_checking: checking.unwrap_or(config.host_key_checking),
            retries: self.variable(&["ansible_ssh_retries"])?.unwrap_or(config.ssh_retries),
        })
    }

    /// The `ansible_paramiko_*` variables outrank those that paramiko shares with ssh.
    fn paramiko(&self) -> Result<Ssh, Diagnostic> {
        let mut ssh = self.ssh()?;
        if let Some(command) = self.variable::<String>(&["ansible_paramiko_proxy_command"])?
            && !command.is_empty()
        {
            ssh.args.insert(0, format!("-oProxyCommand={command}"));
        }
        let passwords = ["ansible_paramiko_password", "ansible_paramiko_pass"];
        Ok(Ssh {
            host: self.variable(&["ansible_paramiko_host"])?.unwrap_or(ssh.host),
            port: self.variable(&["ansible_paramiko_port"])?.or(ssh.port),
            user: self.variable(&["ansible_paramiko_user"])?.or(ssh.user),
            private_key: self.variable(&["ansible_paramiko_private_key_file"])?.or(ssh.private_key),
            password: self.secret(&passwords, None)?.or(ssh.password),
            connect_timeout: self
                .variable(&["ansible_paramiko_timeout"])?
                .unwrap_or(ssh.connect_timeout),
            host_key_checking: self
                .variable(&["ansible_paramiko_host_key_checking"])?
                .unwrap_or(ssh.host_key_checking),
            ..ssh
        })
    }

    fn escalation(&self, route: &Route) -> Result<Option<Become>, Diagnostic> {
        let config = &self.host.run.config;
        if !self.option(&["ansible_become"], Keyword::Become)?.unwrap_or(config.r#become) {
            return Ok(None);
        }
        let method = self.option::<String>(&["ansible_become_method"], Keyword::BecomeMethod)?;
        let name =
            method.as_ref().unwrap_or(&config.become_method).trim_start_matches("ansible.builtin.");
        let method = become_method(name)?;
        let text = |option: &str, keyword| {
            let names = [format!("ansible_{name}_{option}"), format!("ansible_become_{option}")];
            self.option::<String>(&names.each_ref().map(String::as_str), keyword)
        };
        let user = text("user", Keyword::BecomeUser)?.unwrap_or_else(|| config.become_user.clone());
        if user.starts_with('-') {
            return Err(Diagnostic::invalid(format!(
                "`become_user` cannot start with a dash: {user}"
            )));
        }
        let is_already_that_user = match route {
            Route::Ssh(_) | Route::Container(_) | Route::Plugin(_) => {
                route.user() == Some(user.as_str())
            }
            Route::Local => user == "root" && rustix::process::geteuid().is_root(),
        };
        if is_already_that_user {
            return Ok(None);
        }
        let passwords =
            [&format!("ansible_{name}_pass"), "ansible_become_pass", "ansible_become_password"];
        Ok(Some(Become {
            method,
            user,
            password: self.secret(&passwords, config.become_password.as_ref())?,
            executable: words(
                "become_exe",
                text("exe", Keyword::BecomeExe)?.or_else(|| config.become_exe.clone()),
            )?
            .unwrap_or_default(),
            directory: self
                .variable::<String>(&["ansible_sudo_chdir"])?
                .filter(|directory| method == BecomeMethod::Sudo && !directory.is_empty()),
            flags: words(
                "become_flags",
                text("flags", Keyword::BecomeFlags)?.or_else(|| config.become_flags.clone()),
            )?,
        }))
    }
}

pub enum Connection {
    Local,
    Ssh,
    Paramiko,
    /// With the name of its client.
    Container(&'static str),
    Plugin,
}

/// As in Ansible, the user's own plugin hides a connection of the same short name.
pub fn connection(name: &str, plugins: &ConnectionPlugins) -> Connection {
    match name.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.") {
        _ if plugins.is_own(name) => Connection::Plugin,
        "local" => Connection::Local,
        "ssh" | "smart" => Connection::Ssh,
        "paramiko" | "paramiko_ssh" => Connection::Paramiko,
        "docker" | "community.docker.docker" | "community.general.docker" => {
            Connection::Container("docker")
        }
        "podman" | "containers.podman.podman" => Connection::Container("podman"),
        "kubectl" | "kubernetes.core.kubectl" => Connection::Container("kubectl"),
        _ => Connection::Plugin,
    }
}

pub fn become_method(name: &str) -> Result<BecomeMethod, Diagnostic> {
    match name.trim_start_matches("ansible.builtin.") {
        "sudo" => Ok(BecomeMethod::Sudo),
        "su" => Ok(BecomeMethod::Su),
        other => {
            Err(Diagnostic::unsupported(format!("refit does not have the become method `{other}`"))
                .help("the methods are sudo and su"))
        }
    }
}

pub(super) fn words(name: &str, text: Option<String>) -> Result<Option<Vec<String>>, Diagnostic> {
    let unclosed = || Diagnostic::invalid(format!("`{name}` has a quote that is not closed"));
    text.map(|text| shlex::split(&text).ok_or_else(unclosed)).transpose()
}
