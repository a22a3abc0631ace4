//! No setting of ansible-core is passed over in silence.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use regex::Regex;
use serde_json::Value;

use crate::support::project::Output;
use crate::support::{Project, cache};

/// They tune Ansible's own speed, looks and ways of moving files, serve commands and connections
/// that refit refuses, or choose what ansible-core 2.19 always does.
const WITHOUT_EFFECT: &str = "colors\\..* persistent_connection\\..* paramiko_connection\\..* \
    netconf_connection\\..* testing\\..* .*pipelining .*cow.* .*_warnings? .*debug.* \
    (doc_fragment|cliconf|httpapi|netconf|terminal|strategy)_plugins network_group_modules \
    ssh_connection\\.(control_path.*|s(cp|ftp)_.*|transfer_method|usetty|verbosity|password_mechanism) \
    connection\\.ssh_agent_.* galaxy\\.(.*skeleton.*|cache_dir|display_progress|disable_gpg_verify) \
    allow_(broken_conditionals|embedded_templates|world_readable_tmpfiles) jinja2_native .*poll_interval \
    .*agnostic_become_prompt collections_on_ansible_version_mismatch local_tmp module_compression \
    module_strict_utf8_response no_target_syslog .*libvirt_lxc_noseclabel display_traceback \
    docsite_root_url old_plugin_cache_clear pager python_module_rlimit_nofile admin_users \
    use_persistent_connections win_async_startup_timeout validate_action_group_metadata \
    common_remote_group system_tmpdirs show_task_path_on_failure .*always_show_stderr";

const PLUGINS: [(&str, &[&str]); 7] = [
    ("become", &["sudo", "su"]),
    ("callback", &["default"]),
    ("connection", &["ssh", "local"]),
    ("inventory", &["ini", "yaml", "script"]),
    ("lookup", &["url"]),
    ("shell", &["sh"]),
    ("vars", &["host_group_vars"]),
];

/// Each setting's places in `ansible.cfg`, as `section.key`, or `key` in `[defaults]`.
fn settings_of_ansible(project: &Project) -> Vec<Vec<String>> {
    let script = format!(
        "import json
from ansible import constants
from ansible.plugins import loader
loader.init_plugin_loader()
found = list(constants.config.get_configuration_definitions().values())
for kind, names in json.loads('{}'):
    for name in names:
        plugin = getattr(loader, kind + '_loader').get(name, class_only=True)
        found += constants.config.get_configuration_definitions(kind, plugin._load_name).values()
print(json.dumps([setting.get('ini') or [] for setting in found]))",
        serde_json::to_string(&PLUGINS).unwrap()
    );
    let mut python = project.program(cache().join("ansible/bin/python"));
    let output =
        Output::from(python.env("LC_ALL", "C.UTF-8").args(["-c", &script]).output().unwrap());
    let place = |place: &Value| {
        let [section, key] = ["section", "key"].map(|part| place[part].as_str().unwrap());
        format!("{section}.{key}").trim_start_matches("defaults.").to_owned()
    };
    let all: Vec<Vec<Value>> = serde_json::from_str(&output.succeeds().stdout).unwrap();
    all.iter().filter(|it| !it.is_empty()).map(|it| it.iter().map(place).collect()).collect()
}

#[test]
fn each_is_in_the_manual_or_warned_of_or_has_no_effect() {
    let project =
        Project::local("- {hosts: all, gather_facts: false}").file("requirements.yml", "[]");
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/configuration.md"));
    let manual = manual.unwrap();
    let honoured = manual.split("\n## ").find(|part| part.starts_with("Settings\n")).unwrap();
    let without_effect = Regex::new(&format!("^({})$", WITHOUT_EFFECT.replace(' ', "|"))).unwrap();
    let is_accounted_for = |place: &String| {
        let is_documented = match place.split_once('.') {
            None => honoured.contains(&format!("`{place}`")),
            Some((section, key)) => honoured.split([';', '\n']).any(|cell| {
                cell.contains(&format!("`[{section}]`")) && cell.contains(&format!("`{key}`"))
            }),
        };
        is_documented || without_effect.is_match(place)
    };
    let settings = settings_of_ansible(&project);
    assert!(settings.len() > 200, "{settings:?}");

    let mut sections = BTreeMap::<&str, Vec<&str>>::new();
    for places in settings.iter().filter(|places| !places.iter().any(is_accounted_for)) {
        let place = places.last().unwrap();
        let (section, key) = place.split_once('.').unwrap_or(("defaults", place));
        sections.entry(section).or_default().push(key);
    }
    let (mut file, mut lines) = (String::new(), Vec::new());
    for (section, keys) in &mut sections {
        keys.sort_unstable();
        keys.dedup();
        writeln!(file, "[{section}]").unwrap();
        for key in keys {
            writeln!(file, "{key} = unusual").unwrap();
            lines.push((file.lines().count(), format!("{section}.{key}")));
        }
    }
    project.write("ansible.cfg", file);
    let printed = project.play(&[]).succeeds().text()
        + &project.refit(["roles", "install", "-r", "requirements.yml"]).succeeds().text();
    lines.retain(|(line, _)| !printed.contains(&format!("ansible.cfg:{line}:")));
    assert!(lines.is_empty(), "passed over in silence: {lines:?}\n{printed}");
}

#[test]
fn results_are_shown_as_yaml_on_request() {
    Project::local(
        r"
        - hosts: all
          gather_facts: false
          tasks:
            - debug: {msg: [one, {two: 2}]}
            - shell: echo first; echo second; exit 3
        ",
    )
    .file("ansible.cfg", "[defaults]\ncallback_result_format = yaml\n")
    .play(&[])
    .exits(2)
    .says("    msg:\n    - one\n    -   two: 2\n")
    .says("    rc: 3\n")
    .says("    stdout: |-\n        first\n        second\n");
}
