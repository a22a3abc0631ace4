//! Follows the includes whose target is known before the run.

use std::sync::atomic::{AtomicBool, Ordering};

use refit_playbook::{Include, IncludeKind, Included, Library, Loaded, Play, RoleRequest, Task};
use refit_template::{Form, Templar, Variable, Variables};
use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value};

use crate::run::Run;

/// Only the variables that say where a task is, such as `role_path`. It notes when a template asks
/// for any other.
struct Places {
    known: Map,
    was_asked_for_more: AtomicBool,
}

impl Variables for Places {
    fn get(&self, name: &str) -> Option<Variable> {
        let value = self.known.get(name).cloned();
        self.was_asked_for_more.fetch_or(value.is_none(), Ordering::Relaxed);
        value.map(Variable::Value)
    }

    fn names(&self) -> Vec<Text> {
        self.was_asked_for_more.store(true, Ordering::Relaxed);
        Vec::new()
    }
}

/// Loads the tasks or the role that an include names with the arguments `given`.
pub fn load(
    library: &Library<'_>,
    play: &Play,
    (task, include): (&Task, &Include),
    given: &Map,
) -> Result<Loaded<Included>, Diagnostic> {
    match include.kind {
        IncludeKind::Role => RoleRequest::from_arguments(given, false)
            .map(|request| library.include_role(play, (task, include), request, Map::new())),
        IncludeKind::Tasks => {
            let name = given.get("file").map(Value::to_string).unwrap_or_default();
            Library::locate_tasks(name.trim_end(), task.position.path(), &task.keywords, &play.dir)
                .map(|path| library.include_tasks(play, (task, include), &path, Map::new()))
        }
    }
}

/// The include's arguments, rendered. `None` if they need a host's variables or a lookup.
pub fn known_arguments(run: &Run, play: &Play, task: &Task) -> Option<Map> {
    let mut known = map! { "playbook_dir" => play.dir.as_path() };
    if let Some(role) = &task.keywords.role {
        known.update(&map! { "role_path" => role.path.as_path(), "role_name" => &role.name });
    }
    let places = Places { known, was_asked_for_more: AtomicBool::new(false) };
    let render = |value: &Value| match value {
        Value::Template(written) => {
            refit_template::check(&written.text, Form::Text)
                .ok()
                .filter(|it| !it.reaches_outside)?;
            Templar::new(&places, run).render(value).ok()
        }
        _ => (!value.needs_rendering()).then(|| value.clone()),
    };
    let given = task.arguments.given.named().filter(|(name, _)| *name != "apply");
    let given: Option<Map> = given.map(|(name, value)| Some((name, render(value)?))).collect();
    given.filter(|_| !places.was_asked_for_more.load(Ordering::Relaxed))
}
