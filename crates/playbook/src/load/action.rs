//! What a task does, from any of the ways to write it.

use refit_value::source::{Diagnostic, Position, did_you_mean};
use refit_value::yaml::{Kind, Node};
use refit_value::{Map, Text, Value, has_template_syntax};

use super::Loader;
use super::fields::{Field, Fields};
use crate::{Arguments, FREE_FORM, IncludeKind, Keywords, Meta, key_value, short_name};

/// The modules whose free-form text is a command line, in which `a=b` is no argument.
const COMMANDS: [&str; 4] = ["command", "shell", "raw", "script"];

pub struct Call<'a> {
    pub verb: Verb,
    pub name: Text,
    pub arguments: Arguments,
    /// Written as `local_action`.
    pub is_local: bool,
    pub apply: Option<&'a Node>,
}

pub enum Verb {
    Module(Value),
    Import(IncludeKind),
    Include(IncludeKind),
    Meta(Meta),
}

impl Loader<'_> {
    /// Reads the action from the fields that are left once the keywords are taken.
    pub(super) fn call<'a>(
        &self,
        mut fields: Fields<'a>,
        keywords: &Keywords,
    ) -> Result<Call<'a>, Diagnostic> {
        let args = fields.node("args");
        let field = self.only_action(&mut fields, keywords)?;
        let at = field.position;
        let ((name, given), nested) = match field.name.as_str() {
            "action" | "local_action" => (split_action(field.value)?, child(field.value, "args")),
            name => ((name.into(), field.value.to_value()), None),
        };
        let short = short_name(&name);
        let mut arguments = Arguments::default();
        args.map_or(Ok(()), |node| add_args_keyword(&mut arguments, node))?;
        let position = &field.value.position;
        let from_args = arguments.given.clone();
        add_arguments(&mut arguments, given, COMMANDS.contains(&short), position)
            .map_err(|error| error.at(position))?;
        let is_reserved = |key: &str| key.starts_with("_ansible_") && !from_args.contains_key(key);
        if let Some((key, _)) = arguments.given.named().find(|(key, _)| is_reserved(key))
            && !COMMANDS.contains(&short)
        {
            let message =
                format!("`{key}` is no parameter: Ansible reserves the prefix `_ansible_`");
            return Err(Diagnostic::invalid(message).at(position));
        }
        nested.map_or(Ok(()), |node| add_args_keyword(&mut arguments, node))?;
        let verb = match short {
            "import_tasks" => Verb::Import(IncludeKind::Tasks),
            "import_role" => Verb::Import(IncludeKind::Role),
            "include_tasks" => Verb::Include(IncludeKind::Tasks),
            "include_role" => Verb::Include(IncludeKind::Role),
            "meta" => {
                Verb::Meta(meta(&arguments.given).map_err(|error| error.at(&field.value.position))?)
            }
            "include" => {
                let removed = Diagnostic::invalid("`include` was removed from Ansible");
                return Err(removed.at(at).help("use `include_tasks` or `import_tasks`"));
            }
            _ if has_template_syntax(&name) => Verb::Module(Value::written(name.clone(), Some(at))),
            _ => self.module(&name, &mut arguments, keywords).map_err(|error| error.at(at))?,
        };
        if let Verb::Import(kind) | Verb::Include(kind) = verb {
            let main = if kind == IncludeKind::Tasks { "file" } else { "name" };
            let named = arguments.given.take(FREE_FORM).or_else(|| arguments.given.take("role"));
            arguments.given.extend(named.map(|value| (main.into(), value)));
        }
        let apply =
            [Some(field.value), args].into_iter().flatten().find_map(|node| child(node, "apply"));
        Ok(Call { verb, name, arguments, is_local: field.name == "local_action", apply })
    }

    fn only_action<'a>(
        &self,
        fields: &mut Fields<'a>,
        keywords: &Keywords,
    ) -> Result<Field<'a>, Diagnostic> {
        let mut candidates = fields.take_where(|_| true);
        if candidates.len() > 1 {
            let is_action = |name: &str| {
                let short = short_name(name);
                ["action", "local_action", "meta"].contains(&short)
                    || short.starts_with("include_")
                    || short.starts_with("import_")
                    || self.library.catalogue.resolve(name, &keywords.collections).is_ok()
            };
            let slip = candidates
                .iter()
                .find(|field| fields.suggest(&field.name).is_some() && !is_action(&field.name));
            if let Some(stray) =
                slip.or_else(|| candidates.iter().rfind(|field| !is_action(&field.name)))
            {
                return Err(fields.refuse(stray));
            }
            let names: Vec<_> = candidates.iter().map(|field| field.name.as_str()).collect();
            let message = format!("conflicting action statements: {}", names.join(", "));
            return Err(Diagnostic::syntax(message).at(fields.position));
        }
        candidates
            .pop()
            .ok_or_else(|| Diagnostic::syntax("this task names no module").at(fields.position))
    }

    fn module(
        &self,
        name: &str,
        arguments: &mut Arguments,
        keywords: &Keywords,
    ) -> Result<Verb, Diagnostic> {
        let module = self.library.catalogue.resolve(name, &keywords.collections)?;
        if !module.takes_free_form {
            match arguments.given.take(FREE_FORM) {
                None => {}
                Some(template @ Value::Template(_)) => arguments.computed.push(template),
                // Ansible lets these modules take free text, and fails them only when they run.
                Some(text) if matches!(short_name(name), "add_host" | "group_by" | "set_fact") => {
                    arguments.computed.push(text);
                }
                Some(text) => {
                    let message = format!("`{name}` takes only key=value arguments, not `{text}`");
                    return Err(Diagnostic::syntax(message).help("quote a value that has spaces"));
                }
            }
        }
        Ok(Verb::Module(module.full_name.into()))
    }
}

fn child<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    let Kind::Map(entries) = &node.kind else { return None };
    entries.iter().find(|(key, _)| key.to_value().as_str() == Some(name)).map(|(_, value)| value)
}

/// Reads `action: copy src=a` and `action: {module: copy, src: a}`.
fn split_action(node: &Node) -> Result<(Text, Value), Diagnostic> {
    let value = node.to_value();
    let mut arguments = value.as_map().cloned().unwrap_or_default();
    let whole = arguments.take("module").unwrap_or(value);
    let unnamed = || Diagnostic::syntax("`action` names no module").at(&node.position);
    let line = whole.as_str().ok_or_else(unnamed)?.trim_start();
    let name_ends = if line.starts_with("{{") {
        line.find("}}").map(|at| at + 2)
    } else {
        line.find(char::is_whitespace)
    };
    let (name, rest) = line.split_at(name_ends.unwrap_or(line.len()));
    let rest = rest.trim_start();
    if !whole.is_trusted() && has_template_syntax(name) {
        return Err(unnamed());
    }
    if arguments.is_empty() {
        let rest = if whole.is_trusted() {
            Value::written(rest, Some(&node.position))
        } else {
            rest.into()
        };
        return Ok((name.into(), rest));
    }
    arguments.take("args");
    let is_command = COMMANDS.contains(&short_name(name));
    arguments.update(&parse_line(&whole, rest, is_command, &node.position)?);
    Ok((name.into(), arguments.into()))
}

/// The arguments in `line`, which is part of `whole`. Those of `!unsafe` text are no templates.
fn parse_line(
    whole: &Value,
    line: &str,
    is_command: bool,
    position: &Position,
) -> Result<Map, Diagnostic> {
    let pairs = key_value::parse(line, is_command, Some(position))?;
    if whole.is_trusted() {
        return Ok(pairs);
    }
    Ok(pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
}

fn add_args_keyword(arguments: &mut Arguments, node: &Node) -> Result<(), Diagnostic> {
    match node.to_value() {
        template @ Value::Template(_) => arguments.computed.push(template),
        Value::Map(map) => arguments.given.update(&map),
        Value::Null => {}
        _ => return Err(Diagnostic::syntax("`args` must be a mapping").at(&node.position)),
    }
    Ok(())
}

fn add_arguments(
    arguments: &mut Arguments,
    value: Value,
    is_command: bool,
    position: &Position,
) -> Result<(), Diagnostic> {
    match &value {
        Value::Null => {}
        Value::Map(map) => arguments.given.update(map),
        Value::Str(text) => match parse_line(&value, text, is_command, position) {
            // In `!unsafe` text, braces need not pair up.
            Err(_) if has_template_syntax(text) => arguments.given.set(FREE_FORM, &value),
            pairs => arguments.given.update(&pairs?),
        },
        Value::Template(written) => {
            arguments.given.update(&parse_line(&value, &written.text, is_command, position)?);
        }
        Value::Vault(_) => arguments.given.set(FREE_FORM, value),
        other => {
            let found = other.type_name();
            return Err(Diagnostic::syntax(format!(
                "arguments must be a mapping or text, not a {found}"
            )));
        }
    }
    Ok(())
}

fn meta(arguments: &Map) -> Result<Meta, Diagnostic> {
    let name = arguments.get(FREE_FORM).map(Value::to_string).unwrap_or_default();
    let found = Meta::NAMES.iter().find(|(_, known)| *known == name);
    found.map(|(meta, _)| *meta).ok_or_else(|| {
        Diagnostic::invalid(format!("invalid meta action requested: {name}"))
            .maybe_help(did_you_mean(&name, Meta::NAMES.map(|(_, known)| known)))
    })
}
