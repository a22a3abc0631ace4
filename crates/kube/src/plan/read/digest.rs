//! The fields that a Plan's digest annotation adds to its hash, as the controller prints them.

use refit_value::Value;

use super::field::{Field, Read};

const ANNOTATION: &str = "upgrade.cattle.io/digest";
/// The controller does not see these when they are zero, false or empty.
const UNSEEN_AT_ZERO: [&str; 7] = [
    "concurrency",
    "exclusive",
    "cordon",
    "force",
    "disableEviction",
    "skipWaitForDeleteTimeout",
    "ignoreUpdates",
];

pub fn read(plan: &Field<'_>, metadata: &Field<'_>) -> Read<String> {
    let Some(annotation) = metadata.get("annotations").and_then(|all| all.get(ANNOTATION)) else {
        return Ok(String::new());
    };
    let document = plan.node.to_value();
    let mut digested = String::new();
    for path in annotation.text()?.split(',').filter(|path| !path.is_empty()) {
        let found = path
            .split('.')
            .try_fold(&document, |value, key| value.get(key).filter(|value| is_seen(key, value)));
        let items = found.map_or(&[][..], Value::one_or_many);
        match items {
            [] => annotation.warn(format!("names `{path}`, which this Plan does not set")),
            [_] => {}
            _ => annotation.warn(format!("names the list `{path}`: only its first entry counts")),
        }
        digested += items.first().map(print).unwrap_or_default().trim();
    }
    Ok(digested)
}

fn is_seen(key: &str, value: &Value) -> bool {
    let is_zero = UNSEEN_AT_ZERO.contains(&key) && value.to_bool() == Some(false);
    let is_empty = (key == "value" && value.as_str() == Some(""))
        || value.as_list().is_some_and(<[Value]>::is_empty);
    !(value.is_null() || is_zero || is_empty)
}

/// As Go's `fmt` does.
fn print(value: &Value) -> String {
    match value {
        Value::List(items) => {
            format!("[{}]", items.iter().map(print).collect::<Vec<_>>().join(" "))
        }
        Value::Map(map) => {
            let mut entries: Vec<_> = map.named().filter(|(key, it)| is_seen(key, it)).collect();
            entries.sort_by_key(|(key, _)| *key);
            let entries = entries.iter().map(|(key, value)| format!("{key}:{}", print(value)));
            format!("map[{}]", entries.collect::<Vec<_>>().join(" "))
        }
        scalar => scalar.json_key(),
    }
}
