//! A member that systemd runs, and how it is configured.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use refit_host::Attributes;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::api::from_yaml;
use crate::program::{output, text};
use crate::{KubeError, Machine};

const PROPERTIES: &str =
    "--property=Id,LoadState,Type,MainPID,User,ExecStart,Environment,EnvironmentFiles";

type Variables = BTreeMap<String, String>;

/// A service with etcd in its name.
pub struct Unit {
    pub name: String,
    /// Empty for root.
    pub account: String,
    pub is_active: bool,
    /// What its process was started with, if that is etcd itself.
    pub running: Option<Settings>,
    /// What its next start will give it, as far as the unit shows.
    pub configured: Settings,
}

/// Those that say who a member is, and where its data lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub name: String,
    pub peer_urls: String,
    /// Unless it is relative, or etcd's default.
    pub data_dir: Option<String>,
    pub has_wal_dir: bool,
    pub forces_new_cluster: bool,
}

impl Unit {
    pub fn all_on(machine: &Machine) -> Result<Vec<Self>, KubeError> {
        let mut names = BTreeSet::new();
        // The first has a template's instances, and the second what is stopped and disabled.
        for list in ["list-units", "list-unit-files"] {
            let argv = ["systemctl", list, "--all", "--type=service", "--plain", "--no-legend"];
            let table = output(&*machine.host, &argv)?;
            let listed = table.lines().filter_map(|row| row.split_whitespace().next());
            let named = listed.filter(|name| name.contains("etcd") && !name.contains("@."));
            names.extend(named.map(str::to_owned));
        }
        let mut units = BTreeMap::new();
        for name in names {
            units.extend(Self::read(machine, &name)?.map(|unit| (unit.name.clone(), unit)));
        }
        Ok(units.into_values().collect())
    }

    /// Nothing for a job, such as a backup, that only shares the member's variables.
    fn read(machine: &Machine, name: &str) -> Result<Option<Self>, KubeError> {
        let shown = output(&*machine.host, &["systemctl", "show", PROPERTIES, "--", name])?;
        let all = |key| {
            let pairs = shown.lines().filter_map(|line| line.split_once('='));
            pairs.filter(move |pair| pair.0 == key).map(|pair| pair.1)
        };
        let one = |key| all(key).next().unwrap_or_default();
        if one("LoadState") != "loaded" || one("Type") == "oneshot" {
            return Ok(None);
        }
        let assigned = shlex::split(one("Environment")).unwrap_or_default();
        let mut variables = assignments(assigned.iter().map(String::as_str));
        for file in all("EnvironmentFiles") {
            let path = file.rsplit_once(" (").map_or(file, |(path, _)| path);
            variables.extend(assignments(machine.read(path)?.unwrap_or_default().lines()));
        }
        let words = command_line(one("ExecStart"), &variables);
        let is_active = one("MainPID") != "0";
        Ok(Some(Self {
            name: one("Id").to_owned(),
            account: one("User").to_owned(),
            is_active,
            running: if is_active { of_process(machine, one("MainPID"))? } else { None },
            configured: Settings::of(machine, &words, &variables)?,
        }))
    }
}

fn of_process(machine: &Machine, id: &str) -> Result<Option<Settings>, KubeError> {
    let read = |file| machine.read(&format!("/proc/{id}/{file}"));
    let (Some("etcd"), Some(line), Some(variables)) =
        (read("comm")?.as_deref(), read("cmdline")?, read("environ")?)
    else {
        return Ok(None);
    };
    let words: Vec<_> = line.split('\0').map(str::to_owned).collect();
    Settings::of(machine, &words, &assignments(variables.split('\0'))).map(Some)
}

impl Settings {
    /// With a config file, etcd ignores its other flags and its variables.
    fn of(machine: &Machine, words: &[String], variables: &Variables) -> Result<Self, KubeError> {
        let given = |key: &str| {
            let variable = format!("ETCD_{}", key.replace('-', "_").to_uppercase());
            flag(words, key).or_else(|| variables.get(&variable).cloned())
        };
        let file: Option<Value> = match given("config-file").filter(|path| !path.is_empty()) {
            Some(path) => Some(from_yaml(&path, &text(&machine.host.read(&path)?))?),
            None => None,
        };
        let setting = |key: &str| {
            let written = |file: &Value| match &file[key] {
                Value::Null => None,
                Value::String(value) => Some(value.clone()),
                other => Some(other.to_string()),
            };
            file.as_ref().map_or_else(|| given(key), written).filter(|value| !value.is_empty())
        };
        let force = "force-new-cluster";
        let is_switched_on = words.iter().any(|word| word.trim_start_matches('-') == force);
        Ok(Self {
            name: setting("name").unwrap_or_else(|| "default".to_owned()),
            peer_urls: setting("initial-advertise-peer-urls")
                .unwrap_or_else(|| "http://localhost:2380".to_owned()),
            data_dir: setting("data-dir").filter(|path| path.starts_with('/')),
            has_wal_dir: setting("wal-dir").is_some(),
            forces_new_cluster: is_switched_on
                || setting(force).is_some_and(|value| value.starts_with(['1', 't', 'T'])),
        })
    }
}

/// Go takes one dash or two, and the value after `=` or as the next word. The last one counts.
fn flag(words: &[String], key: &str) -> Option<String> {
    words.iter().enumerate().rev().find_map(|(index, word)| {
        match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(key)? {
            "" => words.get(index + 1).cloned(),
            rest => rest.strip_prefix('=').map(str::to_owned),
        }
    })
}

fn assignments<'a>(lines: impl Iterator<Item = &'a str>) -> Variables {
    let pairs = lines.filter_map(|line| line.split_once('='));
    let unquoted = |value: &str| value.trim().trim_matches(['"', '\'']).to_owned();
    pairs.map(|(name, value)| (name.trim().to_owned(), unquoted(value))).collect()
}

/// systemctl shows `{ path=... ; argv[]=WORDS ; ... }`, with the variables unexpanded. The words
/// may be a line for `sh -c`, as Red Hat's are.
fn command_line(shown: &str, variables: &Variables) -> Vec<String> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{?(\w+)\}?").expect("the pattern is fixed"));
    let line = shown.split_once("argv[]=").map_or("", |(_, rest)| rest);
    let line = line.split_once(" ; ignore_errors=").map_or(line, |(line, _)| line);
    let value = |found: &Captures<'_>| variables.get(&found[1]).cloned().unwrap_or_default();
    let expanded = VARIABLE.replace_all(line, value);
    expanded.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect()
}

fn drop_ins(unit: &str) -> (String, String) {
    let folder = format!("/etc/systemd/system/{unit}.d");
    let file = format!("{folder}/refit-restore.conf");
    (folder, file)
}

/// Stops the unit so that not even a reboot starts it, until [`release`].
pub fn hold(machine: &Machine, unit: &str) -> Result<(), KubeError> {
    let (host, (folder, file)) = (&*machine.host, drop_ins(unit));
    let content =
        format!("# refit is restoring this member's data.\n[Unit]\nConditionPathExists=!{file}\n");
    host.make_directory(&folder, Attributes::with_mode(0o755))?;
    host.write(&file, content, Attributes::with_mode(0o644))?;
    output(host, &["systemctl", "daemon-reload"])?;
    output(host, &["systemctl", "stop", "--", unit]).map(drop)
}

/// Does not wait, since a member counts as started only once it has a quorum.
pub fn release(machine: &Machine, unit: &str) -> Result<(), KubeError> {
    let host = &*machine.host;
    host.remove(&drop_ins(unit).1, false)?;
    // This also forgets how often a broken member has failed to start.
    output(host, &["systemctl", "daemon-reload"])?;
    output(host, &["systemctl", "start", "--no-block", "--", unit]).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_flags_behind_a_shell_and_variables() {
        let variables =
            assignments(["#NAME=old", "NAME=\"a\"", "MORE=-data-dir /srv/a"].into_iter());
        let shown = r#"{ path=/bin/bash ; argv[]=/bin/bash -c etcd --name="${NAME}" $MORE ; ignore_errors=no }"#;
        let words = command_line(shown, &variables);
        assert_eq!(flag(&words, "name").as_deref(), Some("a"));
        assert_eq!(flag(&words, "data-dir").as_deref(), Some("/srv/a"));
        assert_eq!(flag(&words, "data"), None);
    }
}
