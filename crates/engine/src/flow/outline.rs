//! Describes the run, its plays and its tasks to callback plugins.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use refit_event::cue::Outline;
use refit_playbook::{
    Action, Condition, IncludeKind, Item, Keyword, Keywords, Play, Strategy, Task, short_name,
};
use refit_value::source::Position;
use refit_value::{Map, Value, map};

use crate::run::Run;
use crate::variables::{PlayState, Scope};

/// The inventory as its sources give it, the extra variables, and the flags that only a run of plays has.
pub fn outline_of_run(run: &Run) -> Outline {
    let inventory = run.inventory.read();
    let flags = map! {
        "inventory" => inventory.sources().iter().collect::<Value>(),
        "start_at_task" => run.settings.start_at_task.as_ref(),
        "step" => run.settings.step,
        "ask_pass" => run.config.ask_pass,
        "become_ask_pass" => run.config.become_ask_pass,
    };
    Outline {
        names: map! {
            "groups" => inventory.groups(),
            "hosts" => inventory.hosts().cloned().collect::<Value>(),
            "flags" => flags,
        },
        // Lists, because a name that is a key here could be masked.
        values: map! {
            "extra_vars" => Value::Map(Arc::clone(&run.settings.extra_vars)),
            "of_groups" => inventory.variables_of_groups().cloned().collect::<Value>(),
            "of_hosts" => inventory.variables_of_hosts().cloned().collect::<Value>(),
        },
    }
}

/// Also lists the tasks outside roles, which a callback may count.
pub fn of_play_with_tasks(play: &Arc<Play>) -> Outline {
    let listed = |section: &Vec<Item>| -> Value {
        let own = section.iter().filter(|item| !matches!(item, Item::Role(..)));
        let tasks = own.flat_map(|item| Item::tasks(std::slice::from_ref(item)));
        tasks.map(|task| map! { "name" => task.label(), "action" => &task.action_name }).collect()
    };
    let mut outline = of_play(play);
    outline.names.set("sections", play.sections.iter().map(listed).collect::<Value>());
    outline
}

/// A play as it is written.
fn of_play(play: &Arc<Play>) -> Outline {
    let names = map! {
        "id" => Arc::as_ptr(play).addr(),
        "path" => path(&play.position),
        "strategy" => if play.strategy == Some(Strategy::Free) { "free" } else { "linear" },
    };
    let mut values = keywords(&play.keywords);
    values.update(&map! {
        "vars" => Value::Map(Arc::clone(&play.vars)),
        "serial" => play.serial.as_ref(),
        "gather_facts" => play.gather_facts.as_ref(),
    });
    Outline { names: names.with("hosts", &play.hosts), values }
}

/// A play that runs, with `batch` as its hosts.
pub fn of_batch(run: &Arc<Run>, play: &Arc<PlayState>, batch: Value) -> Outline {
    let mut outline = of_play(&play.play);
    let scope = Scope::new(run, Some(play), None, None).ok();
    if let Some(patterns) = scope.and_then(|scope| scope.templar().render(&play.play.hosts).ok()) {
        outline.names.set("hosts", patterns);
    }
    outline.names.set("batch", batch);
    outline
}

#[derive(Default)]
pub struct TaskOutlines {
    /// A callback knows a task again by its id, in a later batch or on another host. The id is the
    /// task's address, which is kept from reuse here.
    ids: Mutex<HashMap<usize, Weak<Task>>>,
    /// The `no_log` parameters of each module, or nothing if Python could not tell.
    secret_parameters: Mutex<HashMap<String, Option<Vec<String>>>>,
}

impl TaskOutlines {
    pub fn of(&self, run: &Run, task: &Arc<Task>) -> Outline {
        let id = Arc::as_ptr(task).addr();
        self.ids.lock().insert(id, Arc::downgrade(task));
        let builtin = || Value::from(format!("ansible.builtin.{}", short_name(&task.action_name)));
        let (kind, module) = match &task.action {
            Action::Module(name) => ("task", name.clone()),
            Action::Meta(_) => ("task", builtin()),
            Action::Include(it) if it.kind == IncludeKind::Role => ("include_role", builtin()),
            Action::Include(_) => ("include_tasks", builtin()),
        };
        let role = task.keywords.role.as_ref().map(|role| {
            map! {
                "name" => &role.name,
                "collection" => role.collection.as_ref(),
                "path" => role.path.as_path(),
            }
        });
        let names = map! {
            "id" => id,
            "path" => path(&task.position),
            "kind" => kind,
            "is_named" => task.name.is_some(),
            "is_handler" => task.is_handler,
            "action" => &task.action_name,
            "module" => module,
            "role" => role,
        };

        let mut values = keywords(&task.keywords);
        values.update(&map! {
            "register" => task.register.as_ref(),
            "loop_with" => task.repeat.as_ref().and_then(|repeat| repeat.lookup.as_ref()),
        });
        // A template may well turn out true.
        let no_log = task.keywords.get(Keyword::NoLog).next();
        if no_log.map_or(run.config.no_log, |written| written.to_bool() != Some(false)) {
            let source = task.repeat.as_ref().map(|_| "(censored due to no_log)");
            values.update(&map! { "no_log" => true, "loop" => source });
        } else {
            let mut vars = Map::new();
            task.keywords.vars.iter().for_each(|layer| vars.update(layer));
            values.update(&map! {
                "no_log" => false,
                "args" => self.arguments(run, task),
                "vars" => vars,
                "loop" => task.repeat.as_ref().map(|repeat| &repeat.source),
                "when" => conditions(&task.keywords.when),
                "changed_when" => conditions(&task.changed_when),
                "failed_when" => conditions(&task.failed_when),
                "until" => conditions(&task.retry.until),
            });
        }
        Outline { names, values }
    }

    /// The value of a Python module's `no_log` parameter is known as a secret only once the module
    /// runs, which is after the callbacks hear of the task.
    fn arguments(&self, run: &Run, task: &Task) -> Value {
        let given = Value::from(task.arguments.given.clone());
        let Action::Module(Value::Str(name)) = &task.action else { return given };
        let mut known = self.secret_parameters.lock();
        let secrets = known.entry(name.to_string()).or_insert_with(|| {
            if run.modules.definition(name).ok()?.is_native() {
                return Some(Vec::new());
            }
            run.modules.ansible().request("modules.secret_parameters", map! { "name" => name }).ok()
        });
        secrets.as_ref().map_or_else(|| Map::new().into(), |secrets| masked(&given, secrets))
    }
}

fn masked(value: &Value, secrets: &[String]) -> Value {
    match value {
        Value::List(items) => items.iter().map(|item| masked(item, secrets)).collect(),
        Value::Map(map) => {
            let entries = map.iter().map(|(key, item)| {
                let is_secret = secrets.iter().any(|name| key.as_str() == Some(name.as_str()));
                (key, if is_secret { Value::from("********") } else { masked(item, secrets) })
            });
            entries.collect::<Map>().into()
        }
        other => other.clone(),
    }
}

fn keywords(keywords: &Keywords) -> Map {
    let settings = keywords.settings.iter().map(|(keyword, value)| (keyword.name(), value));
    settings.collect::<Map>().with("tags", keywords.tags.iter().collect::<Value>())
}

fn conditions(conditions: &[Condition]) -> Value {
    conditions.iter().map(|condition| &condition.value).collect()
}

fn path(position: &Position) -> String {
    format!("{}:{}", position.path().display(), position.line)
}
