//! YAML and JSON inventories: groups with `hosts`, `vars` and `children`.

use std::borrow::Cow;
use std::sync::Arc;

use refit_value::source::{Diagnostic, Source, did_you_mean};
use refit_value::yaml::{self, DuplicateKeys, Kind, Node};
use refit_value::{Map, Value};

use super::Builder;

const SECTIONS: [&str; 3] = ["hosts", "vars", "children"];

/// Whether a file with no extension was probably meant as YAML.
pub fn resembles(source: &Source) -> bool {
    let mut lines = source.text().lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
    first
        .is_some_and(|line| line.starts_with("---") || line.starts_with('{') || line.ends_with(':'))
}

pub fn read(
    source: &Arc<Source>,
    duplicates: DuplicateKeys,
    builder: &mut Builder,
) -> Result<(), Diagnostic> {
    let mut warnings = Vec::new();
    let document = yaml::load_with(source, duplicates, &mut warnings)?;
    let groups = match &document.kind {
        Kind::Map(groups) => groups.as_slice(),
        Kind::Scalar(Value::Null) => &[],
        _ => return Err(Diagnostic::invalid("expected a map of groups").at(&document.position)),
    };
    for warning in warnings {
        builder.warn(warning);
    }
    groups.iter().try_for_each(|(name, body)| group(name, body, builder).map(drop))
}

/// Nothing if the group is not a map, and so is skipped.
fn group(name: &Node, body: &Node, builder: &mut Builder) -> Result<Option<usize>, Diagnostic> {
    let label = text(name, "group")?;
    let sections = match &body.kind {
        Kind::Map(sections) => sections.as_slice(),
        Kind::Scalar(Value::Null) => &[],
        _ => {
            let message =
                format!("`{label}` is skipped: a group is a map of hosts, vars and children");
            builder.warn(Diagnostic::warning(message).at(&name.position));
            return Ok(None);
        }
    };
    let index = builder.graph.add_group(label);
    for (key, section) in sections {
        match key.to_value().to_string().as_str() {
            "vars" => {
                let entries = entries(section, "vars")?;
                let variables = entries.iter().map(|(k, v)| (k.to_value(), v.to_value())).collect();
                builder.group_variables(index, variables).map_err(|it| it.at(&key.position))?;
            }
            "hosts" => {
                for (name, variables) in entries(section, "hosts")?.iter() {
                    host(name, variables, index, builder).map_err(|it| it.at(&name.position))?;
                }
            }
            "children" => {
                for (name, body) in entries(section, "children")?.iter() {
                    if let Some(child) = group(name, body, builder)? {
                        builder
                            .graph
                            .add_child(index, child)
                            .map_err(|it| it.at(&name.position))?;
                    }
                }
            }
            other => builder.warn(
                Diagnostic::warning(format!(
                    "`{other}` is skipped: a group has only hosts, vars and children"
                ))
                .at(&key.position)
                .maybe_help(did_you_mean(other, SECTIONS)),
            ),
        }
    }
    Ok(Some(index))
}

fn host(
    name: &Node,
    variables: &Node,
    group: usize,
    builder: &mut Builder,
) -> Result<(), Diagnostic> {
    let name = text(name, "host")?;
    match variables.to_value() {
        Value::Map(variables) => builder.hosts(name, group, &variables),
        empty if !empty.is_truthy() => builder.hosts(name, group, &Map::new()),
        _ => Err(Diagnostic::invalid(format!("the variables of `{name}` must be a map"))),
    }
}

/// The entries of a section. A single name stands for a map of that name alone.
fn entries<'a>(section: &'a Node, name: &str) -> Result<Cow<'a, [(Node, Node)]>, Diagnostic> {
    match &section.kind {
        Kind::Map(entries) => Ok(entries.into()),
        Kind::Scalar(Value::Null) => Ok(Cow::default()),
        Kind::Scalar(Value::Str(_)) => {
            Ok(vec![(section.clone(), Node::from_value(&Value::Null, &section.position))].into())
        }
        _ => Err(Diagnostic::invalid(format!("`{name}` must be a map"))
            .at(&section.position)
            .help("write each entry as `name:`, with no `-` before it")),
    }
}

fn text<'a>(name: &'a Node, of: &str) -> Result<&'a str, Diagnostic> {
    let text = if let Kind::Scalar(value) = &name.kind { value.as_str() } else { None };
    text.filter(|text| !text.is_empty()).ok_or_else(|| {
        Diagnostic::invalid(format!("the name of a {of} must be text"))
            .at(&name.position)
            .help("put it in quotes")
    })
}
