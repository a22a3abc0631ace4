//! Runs an action plugin in ansible-core on the jump host. Whatever the plugin wants done on the
//! node, it asks of a [`Session`].

mod journal;
mod modules;
mod session;
mod task;

use std::fs;
use std::path::Path;

use refit_python::Error;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use self::session::Session;
pub use self::task::escalation;
use super::reply;
use crate::definition::External;
use crate::{Cause, Context, Detaching, Effect, EffectKind, Failure, ModuleResult, Outcome};

#[derive(Debug)]
pub struct ActionPlugin {
    /// The full name of the task's module, by which Ansible finds the plugin.
    pub name: String,
}

/// What the engine has to know before it runs a plugin. Importing the plugin would take longer than
/// checking a large project, so this is read from its source.
pub struct Declared {
    pub runs_once: bool,
    pub takes_free_form: bool,
    /// A plugin that looks at the task's `async` starts the job itself.
    pub detaching: Detaching,
}

impl Declared {
    pub fn in_file(path: &Path) -> Self {
        let source = fs::read_to_string(path).unwrap_or_default().replace(' ', "");
        let sets = |flag: &str| source.lines().any(|line| line.starts_with(flag));
        Self {
            runs_once: sets("BYPASS_HOST_LOOP=True"),
            takes_free_form: sets("supports_raw_params=True"),
            detaching: if source.contains(".async_val") {
                Detaching::ByPlugin
            } else {
                Detaching::InBackground
            },
        }
    }
}

impl External for ActionPlugin {
    fn run(&self, arguments: &Map, cx: &Context<'_>) -> ModuleResult {
        let target = cx.engine.target()?;
        let request = task::describe(&self.name, arguments, &target, cx)?;
        let mut session = Session::new(cx, target);
        let ansible = cx.engine.modules().ansible();
        let reply = ansible
            .converse("actions.run", request, |question, fields| session.answer(question, fields));
        let was_ended =
            session.ending.as_ref().is_some_and(|it| !matches!(it.cause, Cause::TimedOut));
        let result = match (session.ending.take(), reply) {
            (Some(failure), _) => Err(failure),
            (None, Ok(reply)) => conclude(&reply, session.lost.take(), cx),
            (None, Err(Error::Interrupted)) => Err(Failure::interrupted()),
            (None, Err(error @ Error::TimedOut)) => {
                Err(Failure::caused_by(Cause::TimedOut, error.to_string()))
            }
            (None, Err(error)) => Err(Diagnostic::invalid(error.to_string()).into()),
        };
        // A command may still be running, or the user has to say whether one ran. A resumed run
        // will want its files.
        let will_resume = |failure: &Failure| {
            is_connection_lost(failure) || (was_ended && cx.journal.resumes_command())
        };
        if !result.as_ref().is_err_and(will_resume) {
            session.remove_folders();
        }
        result
    }
}

fn is_connection_lost(failure: &Failure) -> bool {
    matches!(failure.cause, Cause::Unreachable | Cause::Unknown)
}

/// `lost` is the last failure of the connection that the plugin was told of.
fn conclude(reply: &Value, lost: Option<Failure>, cx: &Context<'_>) -> ModuleResult {
    let is_set = |flag: Option<&Value>| flag.is_some_and(Value::is_truthy);
    let mut values = reply.get("result").and_then(Value::as_map).cloned().unwrap_or_default();
    let message = values.get("msg").map(Value::to_string).unwrap_or_default();
    if is_set(values.take("unreachable").as_ref()) {
        values.take("failed");
        let failure = lost.unwrap_or_else(|| Failure::caused_by(Cause::Unreachable, message));
        return Err(failure.with_all(values));
    }
    // As in Ansible, `failed_when` and `until` do not judge an exception.
    if is_set(reply.get("raised")) {
        return Err(Failure::from(Diagnostic::invalid(message)).with_all(values));
    }
    let facts = match reply.get("layer").and_then(Value::as_str) {
        Some("set_fact") => EffectKind::SetVariables,
        Some("include_vars") => EffectKind::IncludeVariables,
        _ => EffectKind::Facts,
    };
    let kinds = [EffectKind::AddHost, EffectKind::JoinGroup, EffectKind::SetStats, facts];
    let effect = kinds.into_iter().find_map(|kind| Effect::from_result(kind, &values));
    let is_shown = is_set(values.get("_ansible_verbose_always"));
    let outcome = reply::outcome(values, cx)?;
    let shown = is_shown.then(|| outcome.values.clone());
    let outcome = Outcome { shown, ..outcome };
    Ok(effect.into_iter().fold(outcome, Outcome::with_effect))
}
