//! Describes a task and its connection, from which the bridge makes Ansible's own objects.

use refit_host::{Become, BecomeMethod, Route, Secret, Target, quote};
use refit_playbook::Keyword;
use refit_value::{Map, Value, map};

use crate::{Context, Failure};

pub fn describe(
    name: &str,
    arguments: &Map,
    target: &Target,
    cx: &Context<'_>,
) -> Result<Map, Failure> {
    let task = cx.engine.task();
    let last_word = |name: &str| name.rsplit('.').next().map(str::to_owned);
    // Plugins compare the name with the ways that a task may spell it.
    let spelled = task.map(|task| task.action_name.as_str());
    let spelled = spelled.filter(|it| last_word(it) == last_word(name) && !is_builtin(name));
    let flag = |keyword| -> Result<bool, Failure> {
        let written = task.and_then(|task| task.keywords.get(keyword).next());
        let value = written.map(|value| cx.templar.render(value)).transpose()?;
        Ok(value.and_then(|value| value.to_bool()).unwrap_or(false))
    };
    let role = task.and_then(|task| task.keywords.role.as_deref()).map(|role| {
        map! { "name" => &role.name, "path" => role.path.as_path(), "collection" => role.collection.as_ref() }
    });
    let keywords = map! {
        "action" => spelled.unwrap_or(name),
        "args" => refit_python::with_trust(&arguments.clone().into()),
        "name" => &cx.step.task.name,
        "check_mode" => cx.check,
        "diff" => cx.diff,
        "no_log" => cx.step.no_log,
        "delegate_to" => cx.step.delegate.as_ref(),
        "delegate_facts" => flag(Keyword::DelegateFacts)?,
        "run_once" => flag(Keyword::RunOnce)?,
        "environment" => vec![cx.environment.iter().cloned().collect::<Map>()],
        "collections" => task.map(|task| task.keywords.collections.clone()).unwrap_or_default(),
        "async_val" => cx.detached.unwrap_or_default().as_secs(),
        "poll" => 0,
    };
    let shell = cx.engine.target_variable("ansible_shell_executable")?;
    Ok(map! {
        "keywords" => keywords,
        "role" => role,
        "position" => task.map(|task| format!("{}:{}", task.position.path().display(), task.position.line)),
        "executable" => shell.unwrap_or_else(|| (&cx.config.executable).into()),
        "connection" => connection(&target.route, cx)?,
        "become" => target.escalation.as_ref().map(escalation),
    })
}

/// A short name could lead Ansible to another plugin than the built-in one that was asked for.
fn is_builtin(name: &str) -> bool {
    name.starts_with("ansible.builtin.")
}

/// The options of Ansible's connection plugin, by its names for them.
fn connection(route: &Route, cx: &Context<'_>) -> Result<Map, Failure> {
    Ok(match route {
        Route::Ssh(ssh) => map! {
            "transport" => "ssh",
            "host" => &ssh.host,
            "port" => ssh.port,
            "remote_user" => ssh.user.as_ref(),
            "password" => password(ssh.password.as_ref()),
            "private_key_file" => ssh.private_key.as_ref(),
            "ssh_executable" => &ssh.executable,
            "ssh_args" => line(&ssh.args),
            "ssh_common_args" => "",
            "ssh_extra_args" => "",
            "timeout" => ssh.connect_timeout.as_secs(),
            "host_key_checking" => ssh.host_key_checking,
            "reconnection_retries" => ssh.retries,
        },
        Route::Container(container) => {
            let client = container.exec.split(|word| word == "exec").next().unwrap_or_default();
            map! {
                "transport" => container.client,
                "host" => &container.name,
                "remote_user" => container.user.as_ref(),
                format!("{}_executable", container.client) => line(client),
            }
        }
        Route::Plugin(plugin) => {
            let options = Value::from_json(&plugin.options.0).unwrap_or_default();
            options.as_map().cloned().unwrap_or_default()
        }
        Route::Local => {
            let name = cx.step.delegate.as_ref().unwrap_or(&cx.step.host);
            let host = cx.engine.target_variable("ansible_host")?.unwrap_or_else(|| name.into());
            map! { "transport" => "local", "host" => host }
        }
    })
}

/// The options of Ansible's become plugin.
pub fn escalation(to: &Become) -> Map {
    map! {
        "method" => if to.method == BecomeMethod::Su { "su" } else { "sudo" },
        "become_user" => &to.user,
        "become_pass" => password(to.password.as_ref()),
        "become_exe" => (!to.executable.is_empty()).then(|| line(&to.executable)),
        "become_flags" => to.flags.as_deref().map(line),
    }
}

fn password(secret: Option<&Secret>) -> Value {
    secret.map(|secret| &secret.0).into()
}

fn line(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}
