//! Finds the values that lie under a secret name.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::source::{describes_secret, is_secret_name};
use crate::value::{Map, Value};

/// Reports the plain values in a variable that lie under a secret name. Nothing is evaluated.
pub fn find(name: &str, value: &Value, learn: &mut dyn FnMut(&str)) {
    let may_hold_text = !matches!(value, Value::Null | Value::Bool(_));
    if may_hold_text && is_secret_name(name) {
        report(value, learn);
    } else {
        search(value, learn);
    }
}

fn search(value: &Value, learn: &mut dyn FnMut(&str)) {
    match value {
        Value::List(items) => items.iter().for_each(|item| search(item, learn)),
        Value::Map(map) => {
            for (key, value) in map.iter() {
                find(key.as_str().unwrap_or_default(), value, learn);
            }
            // An environment entry of a container: `{name: DB_PASSWORD, value: ...}`.
            if let (Some(Value::Str(name)), Some(value)) = (map.get("name"), map.get("value"))
                && map.len() == 2
                && is_secret_name(name)
            {
                report(value, learn);
            }
        }
        _ => {}
    }
}

fn report(value: &Value, learn: &mut dyn FnMut(&str)) {
    match value {
        Value::Str(text) => learn(text),
        Value::Int(_) | Value::Float(_) => learn(&value.to_string()),
        Value::List(items) => items.iter().for_each(|item| report(item, learn)),
        Value::Map(map) if is_result(map) => report_result(map, learn),
        Value::Map(map) => {
            for (key, value) in map.iter() {
                let key = key.as_str().unwrap_or_default();
                if describes_secret(key) {
                    search(value, learn);
                } else {
                    report(value, learn);
                }
            }
        }
        _ => {}
    }
}

fn is_result(map: &Map) -> bool {
    matches!(map.get("changed"), Some(Value::Bool(_)))
        || (map.contains_key("rc") && map.contains_key("stdout"))
}

/// Only what the task fetched is secret; its command, times and message help to debug it.
fn report_result(result: &Map, learn: &mut dyn FnMut(&str)) {
    for (key, value) in result.named() {
        match key {
            "stdout" | "content" | "json" | "results" => report(value, learn),
            _ => find(key, value, learn),
        }
    }
    if result.get("encoding").and_then(Value::as_str) == Some("base64")
        && let Some(content) = result.get("content").and_then(Value::as_str)
        && let Ok(bytes) = BASE64_STANDARD.decode(content)
        && let Ok(text) = String::from_utf8(bytes)
    {
        learn(&text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    fn found(name: &str, value: impl Into<Value>) -> Vec<String> {
        let mut secrets = Vec::new();
        find(name, &value.into(), &mut |secret| secrets.push(secret.to_owned()));
        secrets
    }

    #[test]
    fn nested_keys_are_found_and_templates_left_alone() {
        let users = vec![
            map! { "name" => "ann", "password" => "hunter22" },
            map! { "password" => Value::written("{{ other }}", None), "pin_pass" => 123_456 },
            map! { "name" => "DB_PASSWORD", "value" => "from-env" },
        ];
        assert_eq!(found("users", users), ["hunter22", "123456", "from-env"]);
        let login = map! { "username" => "admin", "key" => "opensesame" };
        assert_eq!(found("credentials", login), ["opensesame"]);
    }

    #[test]
    fn a_registered_result_gives_only_what_it_fetched() {
        let command = map! { "changed" => true, "cmd" => "make-token", "stdout" => "abc.def" };
        let slurp = map! { "changed" => false, "content" => "c2VzYW1l", "encoding" => "base64" };
        let looped = map! { "changed" => true, "msg" => "done", "results" => vec![command, slurp] };
        assert_eq!(found("join_token", looped), ["abc.def", "c2VzYW1l", "sesame"]);
    }
}
