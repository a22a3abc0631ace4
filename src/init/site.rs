//! The files of a new project that say what `--from` found, and how it logged in.

use std::fmt::Write;
use std::path::{self, Path};
use std::sync::Arc;

use refit_config::expand_user;
use refit_engine::{Run, evaluate};
use refit_kube::registry::Prefix;
use refit_value::source::Diagnostic;
use refit_value::{Value, map, yaml};

/// Registries that a cluster may pull Kubernetes from, but that no site can push to.
const PUBLIC: [&str; 8] = [
    "registry.k8s.io/",
    "k8s.gcr.io/",
    "gcr.io/google",
    "public.ecr.aws/",
    "registry.aliyuncs.com/google_containers/",
    "registry.cn-hangzhou.aliyuncs.com/google_containers/",
    "k8s.m.daocloud.io/",
    "docker.io/",
];

pub struct Site {
    pub hosts: String,
    /// For `group_vars/all/connection.yml`.
    pub connection: String,
    /// The start of `group_vars/all/images.yml`.
    pub images: String,
    /// The end of `ansible.cfg`, whose `[defaults]` is still open.
    pub settings: String,
}

impl Site {
    /// After `play.yml` has run on `host`.
    pub fn read(run: &Arc<Run>, host: &str) -> Result<Self, Diagnostic> {
        Ok(Self {
            hosts: evaluate(run, host, "init_hosts")?.to_string(),
            connection: connection(run, host)?,
            images: images(&evaluate(run, host, "init_repository")?.to_string()),
            settings: settings(run),
        })
    }
}

/// The host's variables, or else the flags and settings. No password is written.
fn connection(run: &Arc<Run>, host: &str) -> Result<String, Diagnostic> {
    let variable = |names: &[&str], setting: Option<Value>| {
        let fallbacks = names
            .iter()
            .rev()
            .fold("none".to_owned(), |rest, name| format!("{name} | default({rest})"));
        let value = evaluate(run, host, &fallbacks)?;
        Ok::<_, Diagnostic>(Some(value).filter(Value::is_truthy).or(setting))
    };
    let config = &run.config;
    let text = |setting: &Option<String>| setting.as_deref().map(Value::from);
    let key = variable(
        &["ansible_ssh_private_key_file", "ansible_private_key_file"],
        config.private_key_file.as_deref().map(Value::from),
    )?;
    let key = key.map(|key| absolute(expand_user(&key.to_string()).as_ref()).into());
    let mut variables = vec![
        (
            "ansible_user",
            variable(&["ansible_ssh_user", "ansible_user"], text(&config.remote_user))?,
        ),
        (
            "ansible_port",
            variable(
                &["ansible_ssh_port", "ansible_port"],
                config.remote_port.map(|port| i64::from(port).into()),
            )?,
        ),
        ("ansible_ssh_private_key_file", key),
    ];
    for (name, setting) in [
        ("ansible_ssh_args", text(&config.ssh_args)),
        ("ansible_ssh_common_args", text(&config.ssh_common_args)),
        ("ansible_ssh_extra_args", text(&config.ssh_extra_args)),
        ("ansible_ssh_timeout", (config.timeout != 10).then(|| i64::from(config.timeout).into())),
        (
            "ansible_become_method",
            (config.become_method != "sudo").then(|| config.become_method.as_str().into()),
        ),
        ("kubernetes_kubeconfig", None),
    ] {
        variables.push((name, variable(&[name], setting)?));
    }
    let mut file =
        "# Logins go through the system's ssh, so ~/.ssh/config applies. The account needs sudo.\n"
            .to_owned();
    for (name, value) in variables {
        file.extend(value.map(|value| assignment(name, &value)));
    }
    Ok(file)
}

fn images(repository: &str) -> String {
    let is_public = PUBLIC.iter().any(|public| format!("{repository}/").starts_with(public));
    if is_public || !Prefix::is_absolute(repository) {
        return String::new();
    }
    let registry = repository.split('/').next().unwrap_or_default();
    let setting = assignment("local_registry", &registry.into());
    format!("# The registry of the cluster's imageRepository.\n{setting}\n")
}

/// The flags that have no variable, or whose variable would overrule a play's keywords.
fn settings(run: &Run) -> String {
    let config = &run.config;
    let yes = |is_set: bool| is_set.then(|| "true".to_owned());
    let unless = |usual: &str, value: &str| (value != usual).then(|| value.to_owned());
    let defaults = [
        ("transport", unless("ssh", &config.transport)),
        ("ask_pass", yes(config.ask_pass)),
        ("connection_password_file", config.connection_password_file.as_deref().map(absolute)),
        ("become_password_file", config.become_password_file.as_deref().map(absolute)),
    ];
    let escalation = [
        ("become_user", unless("root", &config.become_user)),
        ("become_ask_pass", yes(config.become_ask_pass)),
    ];
    let lines = |keys: &[(&str, Option<String>)]| {
        keys.iter().fold(String::new(), |mut lines, (key, value)| {
            value.iter().for_each(|value| _ = writeln!(lines, "{key} = {value}"));
            lines
        })
    };
    match lines(&escalation) {
        none if none.is_empty() => lines(&defaults),
        escalation => format!("{}\n[privilege_escalation]\n{escalation}", lines(&defaults)),
    }
}

/// The project is used from its own folder, and not from this one.
fn absolute(path: &Path) -> String {
    path::absolute(path).as_deref().unwrap_or(path).display().to_string()
}

fn assignment(name: &str, value: &Value) -> String {
    yaml::dump(&map! { name => value }.into())
}
