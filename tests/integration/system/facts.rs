//! Every fact, against those that the real Ansible gathers on the same system.

use std::collections::BTreeMap;
use std::process::Command;

use regex::Regex;
use serde_json::Value;

use super::{CASES, throwaway};
use crate::support::project::Output;
use crate::support::{Project, cache};

/// They change from one moment to the next, so only their types are compared.
const FLEETING: &str = r"^(date_time\.(epoch|iso|time|date|year|month|week|day|hour|minute|second)|loadavg|uptime|memfree|swapfree|memory_mb\.\w+\.(free|used|cached)|mounts\..*\.(block|inode|size)_(available|used))";
/// Each program starts its tasks in its own way.
const OF_THE_PROCESS: &str =
    r"^env\.(_|SHLVL|PWD|OLDPWD|SUDO_COMMAND|SSH_\w+|XDG_SESSION_\w+|TERM|LC_CTYPE)$";

fn flatten(path: &str, value: &Value, all: &mut BTreeMap<String, Value>) {
    let below = |key: &str| format!("{path}.{key}").trim_start_matches(".ansible_").to_owned();
    match value {
        Value::Object(map) if !map.is_empty() => {
            map.iter().for_each(|(key, value)| flatten(&below(key), value, all));
        }
        Value::Array(mounts) if path == "mounts" => {
            mounts.iter().for_each(|it| flatten(&below(it["mount"].as_str().unwrap()), it, all));
        }
        // Ansible has most lists in the order of a folder or a set.
        Value::Array(items) => {
            let mut items = items.clone();
            items.sort_by_key(Value::to_string);
            all.insert(path.to_owned(), items.into());
        }
        _ => drop(all.insert(path.to_owned(), value.clone())),
    }
}

#[track_caller]
pub fn assert_same_facts(ansible: &str, refit: &str) {
    let [fleeting, of_the_process] = [FLEETING, OF_THE_PROCESS].map(|it| Regex::new(it).unwrap());
    let [expected, actual] = [ansible, refit].map(|json| {
        let mut all = BTreeMap::new();
        flatten("", &serde_json::from_str(json).unwrap(), &mut all);
        all.retain(|path, _| !of_the_process.is_match(path));
        for (_, value) in all.iter_mut().filter(|(path, _)| fleeting.is_match(path)) {
            *value = if value.is_number() { "a number" } else { "text" }.into();
        }
        all
    });
    assert!(expected.len() > 200, "Ansible gathered too little: {ansible}");
    let only_in = |sign: char, one: &BTreeMap<String, Value>, other: &BTreeMap<String, Value>| {
        let own = one.iter().filter(|(path, value)| other.get(*path) != Some(value));
        own.map(|(path, value)| format!("{path} {sign} {value}\n")).collect::<Vec<_>>()
    };
    let mut wrong = [only_in('-', &expected, &actual), only_in('+', &actual, &expected)].concat();
    wrong.sort();
    assert!(wrong.is_empty(), "- Ansible, + refit\n{}", wrong.concat());
}

#[test]
fn the_whole_set_is_ansibles() {
    let (project, ansible) = (Project::new(), cache().join("ansible"));
    let mut python = Command::new(ansible.join("bin/python"));
    let prefix = python.args(["-c", "import sys; print(sys.base_prefix)"]).output().unwrap();
    let prefix = String::from_utf8(prefix.stdout).unwrap();
    let mut shared = vec![ansible.to_str().unwrap()];
    shared.extend(Some(prefix.trim()).filter(|prefix| *prefix != "/usr"));

    let mut command = throwaway(&project, &shared);
    command.arg(format!("{CASES}/all_facts.sh")).arg(ansible.join("bin/ansible-playbook"));
    Output::from(command.arg(env!("CARGO_BIN_EXE_refit")).output().unwrap()).succeeds();
    assert_same_facts(&project.read("ansible.json"), &project.read("refit.json"));
}
