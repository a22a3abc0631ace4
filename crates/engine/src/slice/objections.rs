//! The plays and tasks that `--slice` refuses, because they would mean something else if each slice
//! ran them on its own.

use refit_config::Config;
use refit_module::{Definition, Unsliceable};
use refit_playbook::{Action, Keyword, Meta, Play, Task};
use refit_value::Value;
use refit_value::source::Diagnostic;

/// The variables that would lack the hosts of the other slices.
pub const PLAY_HOSTS: [&str; 4] =
    ["ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch", "play_hosts"];

pub fn refusal(what: &str, why: &str) -> Diagnostic {
    Diagnostic::unsupported(format!("--slice cannot run {what}: {why}"))
        .help("run this part without --slice")
}

pub fn to_play(play: &Play) -> Option<Diagnostic> {
    let is_whole = |serial: &Value| matches!(serial.to_string().as_str(), "0" | "100%");
    let refused = if play.serial.as_ref().is_some_and(|serial| !is_whole(serial)) {
        refusal("`serial`", "every slice would take a batch at the same time")
    } else if play.max_fail_percentage.is_some() {
        refusal("`max_fail_percentage`", "a slice does not see the failures of the others")
    } else {
        to_hosts(play.hosts.one_or_many().iter().filter_map(Value::as_str))?
    };
    Some(refused.at(&play.position))
}

/// A pattern that is still a template passes here, and is checked again once it is rendered.
pub fn to_hosts<'a>(patterns: impl Iterator<Item = &'a str>) -> Option<Diagnostic> {
    let parts = patterns.filter(|pattern| !pattern.contains("{{")).flat_map(|it| it.split(','));
    let mut names = parts.flat_map(|part| part.split(':').chain([part])).map(str::trim);
    names
        .any(|name| matches!(name, "localhost" | "127.0.0.1" | "::1"))
        .then(|| refusal("a play on localhost", "each slice has a localhost of its own"))
}

pub fn to_task(task: &Task, config: &Config) -> Option<Diagnostic> {
    // A template may render as true, so it counts as set.
    let setting = |keyword| {
        let value = task.keywords.get(keyword).next()?;
        Some(value.to_bool() != Some(false) && value.to_int() != Some(0))
    };
    let module = match &task.action {
        Action::Module(Value::Str(name)) => refit_module::find(name),
        _ => None,
    };
    let ends_play = matches!(task.action, Action::Meta(Meta::EndPlay | Meta::EndBatch));
    let (what, why) =
        if let Some(Unsliceable { what, why }) = module.and_then(Definition::unsliceable) {
            (what, why)
        } else if setting(Keyword::RunOnce) == Some(true) {
            ("`run_once`", "the task would run once in every slice")
        } else if setting(Keyword::Throttle) == Some(true) {
            ("`throttle`", "each slice would have the whole limit")
        } else if setting(Keyword::AnyErrorsFatal).unwrap_or(config.any_errors_fatal) {
            ("`any_errors_fatal`", "a slice does not see the failures of the others")
        } else if ends_play && !task.keywords.when.is_empty() {
            ("a conditional `end_play` or `end_batch`", "each slice would decide by another host")
        } else {
            return None;
        };
    Some(task.blame(refusal(what, why)))
}
