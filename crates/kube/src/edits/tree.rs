//! Comparing and merging Kubernetes objects.
//!
//! The functions work on a keyed form, in which a list of named things is a map. So a volume is
//! found by its name and a flag by its own, wherever they stand in their lists.

use serde_json::{Map, Value};

/// The keys from the top of an object to one setting.
pub type Path = Vec<String>;

/// The lists that become maps, and the fields that identify an item.
const KEYED_LISTS: [(&str, &[&str]); 6] = [
    ("containers", &["name"]),
    ("initContainers", &["name"]),
    ("env", &["name"]),
    ("volumes", &["name"]),
    ("volumeMounts", &["mountPath"]),
    ("ports", &["containerPort", "port"]),
];
/// Lists without keys whose order means nothing, so that both sides can add to them.
const SETS: [&str; 3] = ["rules", "subjects", "tolerations"];

pub(super) fn identifying_fields(list: &str) -> Option<&'static [&'static str]> {
    KEYED_LISTS.iter().find(|(name, _)| *name == list).map(|(_, fields)| *fields)
}

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Also leaves out nulls, which mean the same as nothing.
pub fn keyed(object: &Value) -> Value {
    let Value::Object(fields) = object else { return object.clone() };
    let convert = |name: &str, value: &Value| match (value, identifying_fields(name)) {
        (Value::Array(items), Some(identifying)) => {
            items.iter().map(|item| (key_of(item, identifying), keyed(item))).collect()
        }
        (Value::Array(words), None) if name == "command" && is_component(words) => flags(words),
        _ => keyed(value),
    };
    (fields.iter().filter(|(_, value)| !value.is_null()))
        .map(|(name, value)| (name.clone(), convert(name, value)))
        .collect()
}

fn key_of(item: &Value, identifying: &[&str]) -> String {
    let key = identifying.iter().find_map(|field| item.get(field)).map(text).unwrap_or_default();
    match item["protocol"].as_str() {
        None | Some("TCP") => key,
        Some(protocol) => format!("{key}/{protocol}"),
    }
}

/// Only these programs are known to take nothing but flags. A sidecar's command stays a list.
fn is_component(command: &[Value]) -> bool {
    let program = command.first().and_then(|word| word.as_str()?.rsplit('/').next());
    program.is_some_and(|name| name == "etcd" || name.starts_with("kube-"))
}

/// Each flag's name with all of its words, since a flag may be repeated or take the next word.
fn flags(command: &[Value]) -> Value {
    let (mut flags, mut name) = (Map::new(), "program".to_owned());
    for word in command.iter().map(text) {
        if word.starts_with('-') {
            name = format!("--{}", word.trim_start_matches('-').split('=').next().unwrap_or(""));
        }
        if let Value::Array(words) = flags.entry(&name).or_insert_with(|| Value::Array(Vec::new()))
        {
            words.push(word.into());
        }
    }
    flags.into()
}

/// Back from the keyed form.
pub fn unkeyed(object: &Value) -> Value {
    let Value::Object(fields) = object else { return object.clone() };
    let convert = |name: &str, value: &Value| match value {
        Value::Object(items) if identifying_fields(name).is_some() => {
            items.values().map(unkeyed).collect()
        }
        Value::Object(flags) if name == "command" => {
            flags.values().filter_map(Value::as_array).flatten().cloned().collect()
        }
        _ => unkeyed(value),
    };
    fields.iter().map(|(name, value)| (name.clone(), convert(name, value))).collect()
}

pub fn at<'a>(object: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(object, |inner, key| inner.get(key))
}

/// Sets or removes what is at the path.
pub fn put(object: &mut Value, path: &[String], value: Option<&Value>) {
    let (Some((key, rest)), Value::Object(fields)) = (path.split_first(), object) else { return };
    match (rest, value) {
        ([], Some(value)) => drop(fields.insert(key.clone(), value.clone())),
        ([], None) => drop(fields.shift_remove(key)),
        (_, None) if !fields.contains_key(key) => {}
        _ => put(fields.entry(key).or_insert_with(|| Map::new().into()), rest, value),
    }
}

/// Equal but for spelling: `5m` and `5m0s`, `1` and `"1"`, `--name value` and `--name=value`.
pub fn is_same(one: Option<&Value>, other: Option<&Value>) -> bool {
    let duration = |value: &Value| humantime::parse_duration(value.as_str()?).ok();
    let joined = |words: &[Value]| words.iter().map(text).collect::<Vec<_>>().join("=");
    match (one, other) {
        (Some(one @ Value::Object(_)), Some(other @ Value::Object(_))) => {
            differences(one, other).is_empty()
        }
        (Some(Value::Array(one)), Some(Value::Array(other))) => {
            one == other || joined(one) == joined(other)
        }
        (Some(one), Some(other)) => {
            text(one) == text(other) || duration(one).is_some_and(|it| Some(it) == duration(other))
        }
        (one, other) => one == other,
    }
}

/// The settings in which two objects differ. An item that only one of them has counts as one.
pub fn differences(one: &Value, other: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    collect_differences(Some(one), Some(other), &mut Vec::new(), &mut found);
    found
}

fn collect_differences(
    one: Option<&Value>,
    other: Option<&Value>,
    path: &mut Path,
    found: &mut Vec<Path>,
) {
    let is_item = path.iter().nth_back(1).is_some_and(|list| identifying_fields(list).is_some());
    let has_parts = match (one, other) {
        (Some(Value::Object(_)), Some(Value::Object(_))) => true,
        (Some(Value::Object(fields)), None) | (None, Some(Value::Object(fields))) => {
            !is_item && !fields.is_empty()
        }
        _ => false,
    };
    if has_parts {
        for key in keys_of(one, other) {
            path.push(key.clone());
            let [one, other] = [one, other].map(|side| side?.get(key));
            collect_differences(one, other, path, found);
            path.pop();
        }
    } else if !is_same(one, other) {
        found.push(path.clone());
    }
}

fn keys_of<'a>(first: Option<&'a Value>, second: Option<&'a Value>) -> Vec<&'a String> {
    let keys = |side: Option<&'a Value>| side.and_then(Value::as_object).into_iter().flatten();
    let further = keys(second).filter(|(key, _)| first.is_none_or(|it| it.get(key).is_none()));
    keys(first).chain(further).map(|(key, _)| key).collect()
}

/// `new`, with all that was changed from `base` to `running`.
pub fn merge(base: &Value, running: &Value, new: &Value) -> Value {
    let mut merged = merge_field("", Some(base), Some(running), Some(new)).unwrap_or_default();
    for list in ["/spec/containers", "/spec/template/spec/containers"] {
        let Some(Value::Object(containers)) = merged.pointer_mut(list) else { continue };
        for (name, container) in containers {
            if let [Some(running), Some(new)] = [running, new].map(|it| it.pointer(list)?.get(name))
            {
                aim_probes(container, running, new);
            }
        }
    }
    merged
}

fn merge_field(
    name: &str,
    base: Option<&Value>,
    running: Option<&Value>,
    new: Option<&Value>,
) -> Option<Value> {
    if is_same(base, new) {
        return running.cloned();
    }
    if is_same(base, running) {
        return new.cloned();
    }
    match (running, new) {
        (Some(Value::Object(_)), Some(Value::Object(_))) => {
            // The running order is kept, because one environment variable may refer to another.
            let merged = keys_of(running, new).into_iter().filter_map(|key| {
                let [base, running, new] = [base, running, new].map(|side| side?.get(key));
                Some((key.clone(), merge_field(key, base, running, new)?))
            });
            Some(merged.collect())
        }
        (Some(Value::Array(running)), Some(Value::Array(new))) if SETS.contains(&name) => {
            let base = base.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
            let added = new.iter().filter(|item| !base.contains(item) && !running.contains(item));
            Some(running.iter().chain(added).cloned().collect())
        }
        _ => running.cloned(),
    }
}

/// Keeps what a new version does to the probes from missing the edited container.
fn aim_probes(merged: &mut Value, running: &Value, new: &Value) {
    let port_named = |container: &Value, name: &Value| {
        let mut ports = container["ports"].as_object()?.values();
        Some(ports.find(|port| port["name"] == *name)?["containerPort"].clone())
    };
    for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let path = |field: &str| [probe, "httpGet", field].map(String::from);
        // A new probe follows the liveness probe to an edited address, if kubeadm aims both alike.
        for field in ["host", "port", "scheme"] {
            let liveness = ["livenessProbe", "httpGet", field].map(String::from);
            if running.get(probe).is_none()
                && merged[probe]["httpGet"].is_object()
                && merged["livenessProbe"]["httpGet"].is_object()
                && at(new, &path(field)) == at(new, &liveness)
            {
                let value = at(merged, &liveness).cloned();
                put(merged, &path(field), value.as_ref());
            }
        }
        // From 1.34 probes name their port, which the site may have given another name.
        let port = &merged[probe]["httpGet"]["port"];
        if port.is_string()
            && port_named(merged, port).is_none()
            && let Some(number) = port_named(new, port)
        {
            put(merged, &path("port"), Some(&number));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn merged(base: Value, running: Value, new: Value) -> Value {
        let pod = |container| keyed(&json!({"spec": {"containers": [container]}}));
        unkeyed(&merge(&pod(base), &pod(running), &pod(new)))["spec"]["containers"][0].clone()
    }

    #[test]
    fn both_the_edits_and_the_new_defaults_arrive() {
        let merged = merged(
            json!({"command": ["etcd", "--old=1", "--gone=1", "--tuned=1"]}),
            json!({"command": ["etcd", "--old=1", "--tuned", "2", "--own=a", "--own=b"]}),
            json!({"command": ["etcd", "--gone=1", "--new=1", "--tuned=1"]}),
        );
        let expected = ["etcd", "--tuned", "2", "--own=a", "--own=b", "--new=1"];
        assert_eq!(merged, json!({"command": expected}));
    }

    #[test]
    fn a_new_probe_follows_an_edited_address() {
        let probe = |host, path| json!({"httpGet": {"host": host, "path": path}});
        let both = |host| json!({"livenessProbe": probe(host, "/livez"), "readinessProbe": probe(host, "/readyz")});
        let [base, running] =
            ["127.0.0.1", "10.0.0.1"].map(|host| json!({"livenessProbe": probe(host, "/healthz")}));
        assert_eq!(merged(base, running, both("127.0.0.1")), both("10.0.0.1"));
    }

    #[test]
    fn a_probe_finds_a_port_that_the_site_named_first() {
        let with = |port: Value, name: &str| {
            let ports = json!([{"containerPort": 2381, "name": name}]);
            json!({"livenessProbe": {"httpGet": {"port": port}}, "ports": ports})
        };
        let base = json!({"livenessProbe": {"httpGet": {"port": 2381}}});
        let running = with(2381.into(), "metrics");
        assert_eq!(merged(base, running.clone(), with("probe".into(), "probe")), running);
    }
}
