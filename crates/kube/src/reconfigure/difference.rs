//! How two forms of a file differ, setting by setting, for the plan.

use refit_event::secret::values::{in_variable, in_words};
use serde_json::Value;

use crate::edits::name_of;
use crate::edits::tree::{self, at, text};

/// Lines that begin with `-` or `+`. It adds to `secrets` what the run must mask in them.
pub(super) fn lines(old: &Value, new: &Value, secrets: &mut Vec<String>) -> Vec<String> {
    let mut lines = Vec::new();
    for path in tree::differences(old, new) {
        for (sign, object) in [('-', old), ('+', new)] {
            lines.extend(
                at(object, &path).map(|it| format!("{sign} {}", setting(&path, it, secrets))),
            );
        }
    }
    lines
}

fn setting(path: &[String], value: &Value, secrets: &mut Vec<String>) -> String {
    let words: Vec<_> = value.as_array().into_iter().flatten().map(text).collect();
    secrets.extend(in_words(&words));
    // A flag's name is no secret, and `in_words` has found its value if that is one.
    if let Some(name) = path.last().filter(|name| !name.starts_with("--")) {
        secrets
            .extend(in_variable(name, &refit_value::Value::from_serde(value).unwrap_or_default()));
    }
    match path.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        [_, _, _, "command", _] => words.join(" "),
        // These may hold a password under any name.
        [_, "containers" | "initContainers", _] | ["staticPodURLHeader", ..] => name_of(path),
        [_, "containers" | "initContainers", _, "env", name, ..] => format!("variable {name}"),
        [_, _, _, "volumeMounts", _] | [_, "volumes", _] => format!("{}: {value}", name_of(path)),
        ["spec", "containers", _, field @ ..] | field => {
            format!("{}: {}", field.join("."), text(value))
        }
    }
}
