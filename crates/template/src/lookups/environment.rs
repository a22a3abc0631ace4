//! Lookups of variables, settings, hosts and commands.

use std::process::{Command, Stdio};

use refit_value::source::bounded;
use refit_value::{Value, bytes, map};

use super::{each_term, text_terms};
use crate::call::Call;
use crate::context::{Context, check_item_count};
use crate::object::Object;
use crate::plugins::Table;
use crate::python::strings::lines;
use crate::regex::{self, Flags};
use crate::{Consulted, Result, files};

pub const LOOKUPS: Table = &[
    ("env", |mut call| {
        let (cx, default) = (call.cx, call.option("default").given.unwrap_or_else(|| "".into()));
        each_term(call, |term| {
            let name = term.split_whitespace().next().filter(|name| !name.contains(['=', '\0']));
            name.into_iter().for_each(|name| cx.step().consulted(Consulted::Environment(name)));
            let value = name.and_then(std::env::var_os);
            Ok([value
                .map_or(default.clone(), |value| bytes::to_text(value.as_encoded_bytes()).into())])
        })
    }),
    ("vars", |mut call| {
        let (cx, default) = (call.cx, call.option("default").given);
        let default = default.filter(|default| !matches!(default, Object::None));
        if let Some(kind) = other_than_text(&call)? {
            return Err(invalid!("Variable name must be 'str' not '{kind}'"));
        }
        each_term(call, |name| {
            let missing = || Object::undefined(format!("No variable named '{name}' was found."));
            Ok([cx.variable(&name.into()).or(default.clone()).unwrap_or_else(missing)])
        })
    }),
    ("varnames", |call| {
        if let Some(kind) = other_than_text(&call)? {
            return Err(invalid!(
                "Invalid setting identifier: a pattern must be a string, not {kind}"
            ));
        }
        let names = call.cx.names();
        each_term(call, |pattern| {
            let pattern = regex::compile(pattern, Flags::NONE)
                .map_err(|why| invalid!("Unable to use this term: {why}"))?;
            let matching = names.iter().filter(|name| matches!(pattern.is_match(name), Ok(true)));
            Ok(matching.cloned().map(Object::from).collect::<Vec<_>>())
        })
    }),
    ("inventory_hostnames", |call| {
        let (cx, pattern) = (call.cx, text_terms(call)?.join(","));
        cx.step().consulted(Consulted::HostsMatching(&pattern));
        let hosts = cx.services().hosts_matching(&pattern);
        Ok(hosts.map_err(|why| invalid!("{why}"))?.into_iter().collect())
    }),
    ("config", config),
    ("pipe", |call| {
        let cx = call.cx;
        each_term(call, |command| Ok([run(cx, command)?.trim_end().into()]))
    }),
    ("lines", |call| {
        let cx = call.cx;
        each_term(call, |command| {
            Ok(lines(&countable(run(cx, command)?)?, false)
                .into_iter()
                .map(Object::from)
                .collect::<Vec<_>>())
        })
    }),
];

/// The type of the first term that is not text.
fn other_than_text(call: &Call<'_>) -> Result<Option<&'static str>> {
    let mut terms = call.positional.iter();
    terms
        .find(|term| term.as_text(call.cx).is_none())
        .map(|term| Ok(term.clone().defined()?.type_name()))
        .transpose()
}

fn config(mut call: Call<'_>) -> Result<Object> {
    let (services, on_missing) =
        (call.cx.services(), call.option("on_missing").string_or("error")?);
    each_term(call, |name| {
        let setting = services.setting(name).or_else(|| {
            let request = map! { "name" => name };
            services.ansible()?.request::<Vec<Value>>("plugins.setting", request).ok()?.pop()
        });
        match on_missing.as_str() {
            _ if setting.is_some() => {}
            "skip" => {}
            "warn" => services.warn(&format!("refit does not have the setting '{name}'")),
            _ => return Err(invalid!("refit does not have the setting '{name}'")),
        }
        Ok(setting.map(Object::from))
    })
}

fn countable(output: String) -> Result<String> {
    check_item_count(memchr::memchr_iter(b'\n', output.as_bytes()).count()).map(|()| output)
}

/// Runs a shell command on the jump host, in the playbook's folder.
fn run(cx: Context<'_>, command: &str) -> Result<String> {
    cx.mark_volatile();
    cx.step().consulted(Consulted::Lookup("pipe"));
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).stdin(Stdio::null()).stderr(Stdio::piped());
    if let Some(folder) = files::playbook_folder(cx) {
        shell.current_dir(folder);
    }
    let output =
        bounded::output(&mut shell).map_err(|why| invalid!("cannot run `{command}`: {why}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(invalid!("`{command}` ended with {}\n{}", output.status, complaint.trim_end()));
    }
    if !complaint.trim().is_empty() {
        cx.services().warn(&format!("`{command}` said: {}", complaint.trim_end()));
    }
    Ok(bytes::to_text(&output.stdout))
}
