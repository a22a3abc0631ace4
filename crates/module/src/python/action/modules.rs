//! `_execute_module`: runs a module for an action plugin, natively if refit has it.

use std::cell::Cell;

use refit_event::Diff;
use refit_host::{Route, Target};
use refit_value::{Map, Value, map};

use super::journal::{Calls, ModuleJournal, done_earlier, note_done};
use super::session::{flag, text};
use crate::{Cause, Context, Failure, ModuleResult};

/// Gives the module's result as Ansible has it. A failure of the module itself is part of that.
pub fn run(
    call: &Map,
    target: &Target,
    calls: &mut Calls,
    job_folders: &[String],
    cx: &Context<'_>,
) -> Result<Value, Failure> {
    let dict = |key: &str| call.get(key).and_then(Value::as_map).cloned().unwrap_or_default();
    let (name, mut arguments) = (text(call, "name"), dict("arguments"));
    let path = call.get("path").and_then(Value::as_str);
    let modules = cx.engine.modules();
    let module = modules.for_plugin(&name, path, flag(call, "is_own"));
    let module = module.map_err(|error| Failure::new(error.message))?;
    if flag(call, "ignore_unknown") {
        let signature = (module.signature)();
        arguments.retain(|name, _| {
            name.as_str().is_some_and(|name| signature.knows(name) || name.starts_with('_'))
        });
    }
    let host = if flag(call, "on_jump_host") {
        cx.engine.host_at(&Target { route: Route::Local, escalation: None, ..target.clone() })
    } else {
        cx.engine.host(None)?
    };
    let environment = dict("environment");
    let environment = environment.iter().map(|(name, it)| (name.to_string(), it.to_string()));
    let environment: Vec<_> = environment.collect();
    let engine = cx.engine.for_plugin(&arguments, host, dict("variables"));
    let words = [name, Value::from(arguments.clone()).repr()];
    let key = calls.key(&words);
    let journal = ModuleJournal::new(cx.journal, &words, &key);
    // Check mode gives the plugin the values of a call that must not be made again.
    let earlier = done_earlier(cx.journal, &key).filter(|_| module.supports_check);
    let inner = Context {
        step: cx.step,
        check: flag(call, "check") || earlier.is_some(),
        diff: flag(call, "diff"),
        verbosity: cx.verbosity,
        environment: &environment,
        deadline: cx.deadline,
        detached: cx.detached.filter(|_| flag(call, "as_job")),
        job_folders: if flag(call, "on_jump_host") { &[] } else { job_folders },
        templar: engine.templar(),
        files: cx.files,
        config: cx.config,
        engine: &*engine,
        journal: &journal,
        changed: Cell::new(false),
    };
    let mut values = as_result(module.call_for_plugin(arguments.clone(), path, &inner))?;
    match (earlier, flag(&values, "failed")) {
        // A later command may have taken away what the call worked on.
        (Some(true), true) => values = map! { "changed" => true },
        (Some(changed), false) => values.extend(map! { "changed" => changed }),
        (None, false) if !journal.is_tracked.get() => {
            note_done(cx.journal, &key, flag(&values, "changed"))?;
        }
        _ => {}
    }
    if values.contains_key("output_truncated") {
        return Err(Failure::new(format!("the output of {} is not whole", module.short_name())));
    }
    Ok(values.into())
}

fn as_result(result: ModuleResult) -> Result<Map, Failure> {
    match result {
        Ok(outcome) => {
            let mut values = map! { "changed" => outcome.changed };
            values.extend(outcome.values);
            values.extend(outcome.skipped.then(|| ("skipped".into(), true.into())));
            if !outcome.diffs.is_empty() && !values.contains_key("diff") {
                values.set("diff", outcome.diffs.iter().map(Diff::value).collect::<Value>());
            }
            Ok(values)
        }
        Err(Failure { cause: Cause::Failed | Cause::Outdated, message, values, .. }) => {
            let mut all = map! { "failed" => true, "msg" => message };
            all.extend(*values);
            Ok(all)
        }
        Err(failure) => Err(failure),
    }
}
