//! Executables that print an inventory as JSON for `--list`, and a host's variables for `--host`.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use indexmap::IndexSet;
use refit_value::map;
use refit_value::source::{Diagnostic, bounded};
use refit_value::yaml;
use refit_value::{Map, Value};

use super::Builder;

pub fn has_interpreter(path: &Path) -> bool {
    let mut start = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && (start.starts_with(b"#!") || start == *b"\x7fELF")
}

pub fn read(path: &Path, builder: &mut Builder) -> Result<(), Diagnostic> {
    let listed = run(path, &["--list"], builder)?;
    let mut hosts = IndexSet::new();
    for (name, body) in listed.named().filter(|(name, _)| *name != "_meta") {
        hosts.extend(group(name, body, builder)?);
    }
    let known = listed.get("_meta").and_then(|meta| meta.get("hostvars"));
    if known.is_some_and(|known| known.is_truthy() && known.as_map().is_none()) {
        return Err(Diagnostic::invalid("`_meta.hostvars` must be a JSON object"));
    }
    for host in hosts {
        let name = builder.graph.name_of_host(host).clone();
        let variables = match known {
            Some(known) => as_map(known.get(&name), &format!("`_meta.hostvars.{name}`"))?,
            None => run(path, &["--host", &name], builder)?,
        };
        builder.graph.set_host_variables(host, &variables);
    }
    Ok(())
}

/// Gives the group's own hosts.
fn group(name: &str, body: &Value, builder: &mut Builder) -> Result<Vec<usize>, Diagnostic> {
    let body = match body.as_map() {
        None => map! { "hosts" => body },
        Some(body) if ["hosts", "vars", "children"].iter().any(|key| body.contains_key(*key)) => {
            body.clone()
        }
        Some(_) => map! { "hosts" => vec![name], "vars" => body },
    };
    let names = |key: &str| {
        let list = body.get(key).map_or(Some(&[][..]), Value::as_list);
        list.and_then(|list| list.iter().map(Value::as_str).collect::<Option<Vec<_>>>())
            .ok_or_else(|| Diagnostic::invalid(format!("`{name}.{key}` must be a list of names")))
    };
    let group = builder.graph.add_group(name);
    let hosts = names("hosts")?.into_iter().map(|host| builder.host(host, None, group));
    let hosts = hosts.collect::<Result<_, _>>()?;
    builder.group_variables(group, as_map(body.get("vars"), &format!("`{name}.vars`"))?)?;
    for child in names("children")? {
        let child = builder.graph.add_group(child);
        builder.graph.add_child(group, child)?;
    }
    Ok(hosts)
}

fn as_map(value: Option<&Value>, what: &str) -> Result<Map, Diagnostic> {
    let map = value.map_or(Some(Map::new()), |value| value.as_map().cloned());
    map.ok_or_else(|| Diagnostic::invalid(format!("{what} must be a JSON object")))
}

fn run(path: &Path, arguments: &[&str], builder: &Builder) -> Result<Map, Diagnostic> {
    let fault =
        |cause: String| Diagnostic::invalid(format!("with `{}`, {cause}", arguments.join(" ")));
    let output = std::path::absolute(path)
        .and_then(|path| bounded::output(Command::new(path).args(arguments).stderr(Stdio::piped())))
        .map_err(|error| fault(format!("it does not run: {error}")))?;
    let complaint = String::from_utf8_lossy(output.stderr.trim_ascii());
    if !output.status.success() {
        return Err(fault(format!("it failed ({}): {complaint}", output.status)));
    }
    if !complaint.is_empty() {
        builder.warn(Diagnostic::warning(format!("{} says: {complaint}", path.display())));
    }
    if output.stdout.trim_ascii().is_empty() && arguments != ["--list"] {
        return Ok(Map::new());
    }
    let answer: Value = refit_value::json::read(&output.stdout)
        .map_err(|error| fault(format!("it printed something other than JSON: {error}")))?;
    as_map(Some(&yaml::trust_json(&answer, None)), "its answer")
}
