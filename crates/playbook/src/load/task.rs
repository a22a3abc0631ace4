//! Task lists: blocks, imports and tasks.

use std::path::Path;
use std::sync::Arc;

use refit_value::source::{Diagnostic, Mistake, Position};
use refit_value::yaml::Node;
use refit_value::{Map, Text, Value};

use super::action::{Call, Verb};
use super::fields::{Fields, invalid_variable_name, is_variable_name, list};
use super::{Library, Loader, RoleRequest};
use crate::{
    Action, Block, Include, IncludeKind, Item, Keyword, Keywords, Loop, Meta, Retry, Task,
};

/// The keywords that an include may have. Others would not reach the included tasks.
const INCLUDE_KEYWORDS: [&str; 17] = [
    "action",
    "args",
    "collections",
    "debugger",
    "ignore_errors",
    "listen",
    "loop",
    "loop_control",
    "name",
    "no_log",
    "notify",
    "register",
    "run_once",
    "tags",
    "timeout",
    "vars",
    "when",
];

impl Loader<'_> {
    pub(super) fn task_file(
        &mut self,
        path: &Path,
        outer: &Keywords,
    ) -> Result<Vec<Item>, Diagnostic> {
        let root = self.library.files.yaml(path)?;
        self.optional_tasks(Some(&root), outer)
    }

    pub(super) fn optional_tasks(
        &mut self,
        node: Option<&Node>,
        outer: &Keywords,
    ) -> Result<Vec<Item>, Diagnostic> {
        let mut items = Vec::new();
        for entry in node.map_or(Ok(&[][..]), |node| list(node, "a list of tasks"))? {
            if self.budget.is_spent() {
                break;
            }
            let loaded = self.item(entry, outer);
            items.extend(self.report(loaded, outer).into_iter().flatten());
        }
        Ok(items)
    }

    pub(super) fn add_handlers(
        &mut self,
        node: Option<&Node>,
        outer: &Keywords,
    ) -> Result<(), Diagnostic> {
        let was_in_handlers = std::mem::replace(&mut self.in_handlers, true);
        let items = self.optional_tasks(node, outer);
        self.in_handlers = was_in_handlers;
        self.handlers.extend(Item::tasks(&items?).into_iter().cloned());
        Ok(())
    }

    fn item(&mut self, node: &Node, outer: &Keywords) -> Result<Vec<Item>, Diagnostic> {
        if node.is_null() {
            return Ok(Vec::new());
        }
        self.budget.add_task(&node.position)?;
        let fields =
            Fields::of(node, "a Task").map_err(|error| error.marked(Mistake::MalformedTasks))?;
        if is_block(&fields) {
            Ok(vec![Item::Block(self.block(node, outer)?)])
        } else {
            self.task(fields, outer)
        }
    }

    fn block(&mut self, node: &Node, outer: &Keywords) -> Result<Block, Diagnostic> {
        let mut fields = Fields::of(node, "a Block")?;
        if !fields.has("block") {
            return Err(
                Diagnostic::syntax("`rescue` and `always` need a `block`").at(&node.position)
            );
        }
        fields.node("name");
        let keywords = with_vars(fields.keywords(outer)?, fields.vars()?);
        let keywords = self.budget.enter_block(keywords, &node.position)?;
        let [body, rescue, always] = ["block", "rescue", "always"].map(|name| fields.node(name));
        fields.finish()?;
        if let Some(node) =
            rescue.or(always).filter(|_| self.in_handlers && outer.included_from.is_empty())
        {
            let warning =
                "as in Ansible, `rescue` and `always` have no effect in a list of handlers";
            self.findings.push(Diagnostic::warning(warning).at(&node.position));
        }
        if self.in_handlers {
            [body, rescue, always].into_iter().flatten().try_for_each(refuse_inner_blocks)?;
        }
        let mut part = |node| {
            self.optional_tasks(node, &keywords).map_err(|it| it.marked(Mistake::MalformedTasks))
        };
        Ok(Block { body: part(body)?, rescue: part(rescue)?, always: part(always)? })
    }

    fn task(&mut self, mut fields: Fields<'_>, outer: &Keywords) -> Result<Vec<Item>, Diagnostic> {
        let position = fields.position;
        let written: Vec<_> =
            fields.remaining().iter().map(|field| (field.name.clone(), field.position)).collect();
        let vars = fields.vars()?;
        let mut keywords = with_vars(fields.keywords(outer)?, Arc::clone(&vars));
        let name = fields.value("name");
        let repeat = repetition(&mut fields)?;
        let register = fields.node("register").map(register_name).transpose()?;
        let (changed_when, failed_when) =
            (fields.conditions("changed_when"), fields.conditions("failed_when"));
        let retry = Retry {
            until: fields.conditions("until"),
            retries: fields.value("retries"),
            delay: fields.value("delay"),
        };
        let (async_limit, poll) = (fields.value("async"), fields.value("poll"));
        let listen = if self.in_handlers { fields.values("listen") } else { Vec::new() };
        if listen.iter().any(Value::needs_rendering) {
            let message = "`listen` is not rendered, as in Ansible: this topic is taken as written";
            self.findings.push(Diagnostic::warning(message).at(fields.position));
        }
        let Call { verb, name: action_name, mut arguments, is_local, apply } =
            self.call(fields, &keywords)?;
        if is_local {
            keywords.settings.push((Keyword::DelegateTo, "localhost".into()));
        }

        let action = match verb {
            Verb::Module(name) => Action::Module(name),
            Verb::Meta(Meta::EndRole) if self.in_handlers || keywords.role.is_none() => {
                let place = if self.in_handlers { "a handler" } else { "outside of a role" };
                return Err(Diagnostic::syntax(format!("Cannot execute 'end_role' from {place}"))
                    .at(position));
            }
            Verb::Import(IncludeKind::Role) | Verb::Include(IncludeKind::Role)
                if self.in_handlers =>
            {
                return Err(Diagnostic::syntax(format!("`{action_name}` cannot be a handler"))
                    .at(position)
                    .help("use `include_tasks` with the role's file"));
            }
            Verb::Meta(meta) => Action::Meta(meta),
            Verb::Import(_) if repeat.is_some() => {
                let message = format!("`{action_name}` cannot have a loop");
                return Err(Diagnostic::syntax(message)
                    .at(position)
                    .help("use an include instead"));
            }
            Verb::Import(kind) => {
                let imported = self.import(kind, &arguments.given, vars, keywords, position);
                return imported.map_err(|error| error.via(position));
            }
            Verb::Include(kind) => {
                check_include_keywords(&written, &action_name)?;
                check_include_arguments(kind, &arguments.given)
                    .map_err(|error| error.at(position))?;
                arguments.given.take("apply");
                keywords.include_params.push(Arc::clone(&vars));
                let inherited =
                    apply.map_or_else(|| Ok(outer.clone()), |node| applied(node, outer))?;
                Action::Include(Box::new(Include { kind, inherited, vars }))
            }
        };
        Ok(vec![Item::Task(Arc::new(Task {
            position: position.clone(),
            name,
            action_name,
            action,
            arguments,
            keywords,
            repeat,
            register,
            changed_when,
            failed_when,
            retry,
            async_limit,
            poll,
            listen,
            is_handler: self.in_handlers,
        }))])
    }

    fn import(
        &mut self,
        kind: IncludeKind,
        arguments: &Map,
        vars: Arc<Map>,
        keywords: Keywords,
        position: &Position,
    ) -> Result<Vec<Item>, Diagnostic> {
        if arguments.contains_key("apply") {
            return Err(Diagnostic::syntax(
                "`apply` is for includes; an import passes on its own keywords",
            ));
        }
        check_include_arguments(kind, arguments)?;
        let arguments = self.render_now(&arguments.clone().into(), &keywords)?;
        let arguments = arguments.as_map().cloned().unwrap_or_default();
        let keywords = self.budget.descend(keywords, position)?;
        match kind {
            IncludeKind::Tasks => {
                let name = arguments.get("file").map(Value::to_string).unwrap_or_default();
                let path = Library::locate_tasks(&name, position.path(), &keywords, &self.dir)?;
                self.task_file(&path, &keywords)
            }
            IncludeKind::Role => {
                let is_public = self.library.config.private_role_vars.0 != Some(true);
                let request = RoleRequest::from_arguments(&arguments, is_public)?;
                self.role(&RoleRequest { vars, ..request }, &keywords, position)
            }
        }
    }
}

fn is_block(fields: &Fields<'_>) -> bool {
    ["block", "rescue", "always"].iter().any(|name| fields.has(name))
}

/// A block among handlers only groups them, so Ansible allows one level.
fn refuse_inner_blocks(part: &Node) -> Result<(), Diagnostic> {
    let mut entries = list(part, "a list of tasks").unwrap_or_default().iter();
    match entries.find(|entry| Fields::of(entry, "a Task").is_ok_and(|it| is_block(&it))) {
        Some(inner) => Err(Diagnostic::syntax("a block among handlers cannot hold another block")
            .at(&inner.position)
            .help("put the inner block into a file, and use `include_tasks`")),
        None => Ok(()),
    }
}

fn with_vars(mut keywords: Keywords, vars: Arc<Map>) -> Keywords {
    keywords.vars.extend((!vars.is_empty()).then_some(vars));
    keywords
}

fn applied(node: &Node, outer: &Keywords) -> Result<Keywords, Diagnostic> {
    let mut fields = Fields::of(node, "`apply`")?;
    let keywords = with_vars(fields.keywords(outer)?, fields.vars()?);
    fields.finish().map(|()| keywords)
}

fn check_include_keywords(written: &[(String, &Position)], action: &str) -> Result<(), Diagnostic> {
    let allowed = |name: &str| {
        name == action || name.starts_with("with_") || INCLUDE_KEYWORDS.contains(&name)
    };
    match written.iter().find(|(name, _)| !allowed(name)) {
        Some((name, position)) => {
            Err(Diagnostic::syntax(format!("`{name}` is not a keyword of `{action}`"))
                .at(position)
                .help("to set it on the included tasks, put it under `apply`"))
        }
        None => Ok(()),
    }
}

fn check_include_arguments(kind: IncludeKind, arguments: &Map) -> Result<(), Diagnostic> {
    let known: &[&str] = match kind {
        IncludeKind::Tasks => &["file", "apply"],
        IncludeKind::Role => &RoleRequest::ARGUMENTS,
    };
    let absent =
        known.first().filter(|required| arguments.get(**required).is_none_or(Value::is_null));
    let mistake = absent.filter(|_| kind == IncludeKind::Tasks).map(|_| Mistake::NoFileNamed);
    let refusal = |message: String| Diagnostic { mistake, ..Diagnostic::syntax(message) };
    if let Some(name) =
        arguments.keys().map(Value::to_string).find(|name| !known.contains(&name.as_str()))
    {
        let help = refit_value::source::did_you_mean(&name, known);
        return Err(refusal(format!("`{name}` is not an option of this include")).maybe_help(help));
    }
    let is_no_file = |(name, value): &(&str, &Value)| {
        name.ends_with("_from") && matches!(value, Value::List(_) | Value::Map(_))
    };
    if let Some((name, value)) = arguments.named().find(is_no_file) {
        return Err(refusal(format!("`{name}` must name one file, not a {}", value.type_name())));
    }
    absent.map_or(Ok(()), |required| Err(refusal(format!("this include needs a `{required}`"))))
}

fn register_name(node: &Node) -> Result<Text, Diagnostic> {
    let name = node.to_value().to_string();
    if is_variable_name(&name) {
        Ok(name.into())
    } else {
        Err(invalid_variable_name(&name).at(&node.position))
    }
}

fn repetition(fields: &mut Fields<'_>) -> Result<Option<Loop>, Diagnostic> {
    let mut sources: Vec<_> = fields.node("loop").map(|node| (None, node)).into_iter().collect();
    for field in fields.take_where(|name| name.starts_with("with_")) {
        sources.push((field.name.strip_prefix("with_").map(str::to_owned), field.value));
    }
    if let Some((_, second)) = sources.get(1) {
        return Err(Diagnostic::syntax("a task can have only one loop").at(&second.position));
    }
    let mut control =
        fields.node("loop_control").map(|node| Fields::of(node, "`loop_control`")).transpose()?;
    let mut option = |name| control.as_mut()?.value(name);
    let [variable, index_variable, label, pause, extended, extended_all_items] =
        ["loop_var", "index_var", "label", "pause", "extended", "extended_allitems"]
            .map(&mut option);
    let break_when =
        control.as_mut().map(|control| control.conditions("break_when")).unwrap_or_default();
    control.map(Fields::finish).transpose()?;
    Ok(sources.pop().map(|(lookup, node)| Loop {
        source: node.to_value(),
        lookup,
        variable: variable.unwrap_or_else(|| "item".into()),
        index_variable,
        label,
        pause,
        extended,
        extended_all_items,
        break_when,
    }))
}
