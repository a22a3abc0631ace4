//! Turns what a Python module printed into the same typed result that a native module returns.

use refit_event::Diff;
use refit_value::{Map, Value};

use crate::{
    Context, Effect, EffectKind, Failure, HIDES_RESULT, ModuleResult, Outcome, Ran, printed,
};

/// What a module echoes in place of a `no_log` parameter.
const HIDDEN: &str = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER";

/// The first JSON object that starts a line, and all the other text. As in Ansible, text after the
/// object joins its warnings.
pub fn split(stdout: &str, cx: &Context<'_>) -> (Option<Map>, String) {
    let mut starts = std::iter::once(0).chain(stdout.match_indices('\n').map(|(at, _)| at + 1));
    let found = starts.find_map(|start| {
        let (before, from) = stdout.split_at(start);
        let json = Some(from).filter(|from| from.trim_start_matches(' ').starts_with('{'))?;
        let mut objects =
            serde_json::Deserializer::from_str(json).into_iter::<serde::de::IgnoredAny>();
        objects.next()?.ok()?;
        let (object, after) = json.split_at_checked(objects.byte_offset())?;
        let mut result: Map = refit_value::json::read(object.as_bytes()).ok()?;
        if !after.trim().is_empty() && !cx.step.no_log {
            let mut warnings =
                result.take("warnings").map_or_else(Vec::new, |it| it.one_or_many().to_vec());
            warnings.push(
                format!("the module printed junk after the JSON data: {}", after.trim()).into(),
            );
            result.set("warnings", warnings);
        }
        Some((Some(result), [before, after].concat()))
    });
    found.unwrap_or_else(|| (None, stdout.to_owned()))
}

/// Finds the `no_log` parameters that the module's own source does not show.
pub fn learn_hidden(given: &Value, echo: &Value, cx: &Context<'_>) {
    match (given, echo) {
        (Value::Map(given), Value::Map(echo)) => {
            let pairs = given.iter().filter_map(|(name, item)| Some((item, echo.get(name)?)));
            pairs.for_each(|(given, echo)| learn_hidden(given, echo, cx));
        }
        (Value::List(given), Value::List(echo)) => {
            given.iter().zip(echo.iter()).for_each(|(given, echo)| learn_hidden(given, echo, cx));
        }
        _ if echo.as_str() == Some(HIDDEN) => cx.files.learn_secrets(given),
        _ => {}
    }
}

/// From ansible-core 2.22 on, a module lists its secrets, and no longer hides them in its result.
pub fn learn_listed(result: Option<&Map>, cx: &Context<'_>) {
    if let Some(secrets) = result.and_then(|it| it.get("_ansible_new_secrets")) {
        cx.files.learn_secrets(secrets);
    }
}

pub fn conclude(result: Option<Map>, ran: Ran, cx: &Context<'_>) -> ModuleResult {
    let Some(values) = result else {
        let reason = [&ran.stderr, &ran.stdout].into_iter().find_map(|it| it.trim().lines().last());
        let message =
            format!("the module gave no result: {}", reason.unwrap_or("it printed nothing"));
        return Err(Failure::new(message)
            .with("rc", ran.exit.rc())
            .with("module_stdout", ran.stdout)
            .with("module_stderr", ran.stderr));
    };
    outcome(values, cx)
}

/// Reads the dict that a module or an action plugin returned.
pub fn outcome(mut values: Map, cx: &Context<'_>) -> ModuleResult {
    let is_internal = |key: &str| key.starts_with("_ansible_") && key != HIDES_RESULT;
    values.retain(|key, _| !key.as_str().is_some_and(is_internal));

    let [warnings, deprecations] =
        ["warnings", "deprecations"].map(|key| values.take(key).unwrap_or_default());
    warnings.one_or_many().iter().for_each(|it| cx.warn(words(it)));
    deprecations.one_or_many().iter().for_each(|it| cx.remark(words(it)));
    if deprecations.is_truthy() {
        values.set(
            "deprecations",
            deprecations.one_or_many().iter().map(deprecation).collect::<Value>(),
        );
    }
    for stream in ["stdout", "stderr"] {
        if let Some(Value::Str(text)) = values.get(stream).cloned() {
            let lines = format!("{stream}_lines").into();
            values.entry(lines).or_insert_with(|| printed::lines(&text));
        }
    }
    let exception = values.get("exception").map(words);
    values.extend(exception.as_ref().map(|text| ("exception".into(), text.into())));

    let effect = Effect::from_result(EffectKind::Facts, &values);
    values.values_mut().for_each(|value| *value = without_internal_keys(value));
    let has_bad_rc = values.get("rc").is_some_and(|rc| rc.to_int() != Some(0));
    if values.take("failed").map_or(has_bad_rc, |failed| failed.is_truthy()) {
        let reason = exception.map(|text| format!(": {text}")).unwrap_or_default();
        let failure = Failure::new(format!("the module failed{reason}")).with_all(values);
        return Err(Failure { effect: effect.map(Box::new), ..failure });
    }
    let diffs = values.get("diff").map_or(&[][..], Value::one_or_many).iter().map(diff);
    let diffs =
        diffs.filter(|diff| diff.before != diff.after || !diff.prepared.is_empty()).collect();
    let [changed, skipped] =
        ["changed", "skipped"].map(|key| values.take(key).is_some_and(|flag| flag.is_truthy()));
    Ok(Outcome { changed, skipped, values, effect, shown: None, diffs })
}

/// A module that echoes its arguments would otherwise show those that Ansible adds.
fn without_internal_keys(value: &Value) -> Value {
    let is_internal = |key: &Value| key.as_str().is_some_and(|key| key.starts_with("_ansible_"));
    match value {
        Value::Map(map) => {
            let kept = map.iter().filter(|(key, _)| !is_internal(key));
            kept.map(|(key, it)| (key.clone(), without_internal_keys(it))).collect::<Map>().into()
        }
        Value::List(items) => items.iter().map(without_internal_keys).collect(),
        other => other.clone(),
    }
}

/// A warning or an exception is text in 2.18, and an event in 2.19.
fn words(notice: &Value) -> String {
    let event = notice.get("event").unwrap_or(notice);
    event.get("msg").unwrap_or(event).to_string()
}

/// As a registered result has it.
fn deprecation(notice: &Value) -> Map {
    let mut entry = Map::new().with("msg", words(notice));
    for key in ["version", "date", "collection_name"] {
        entry.extend(notice.get(key).filter(|it| !it.is_null()).map(|it| (key.into(), it.clone())));
    }
    entry
}

fn diff(diff: &Value) -> Diff {
    let text = |keys: &[&str]| match keys.iter().find_map(|key| diff.get(key)) {
        None | Some(Value::Null) => String::new(),
        Some(Value::Str(text)) => text.to_string(),
        Some(other) => serde_json::to_string_pretty(other).unwrap_or_default() + "\n",
    };
    Diff {
        subject: text(&["after_header", "before_header"]),
        before: text(&["before"]),
        after: text(&["after"]),
        prepared: text(&["prepared"]),
    }
}
