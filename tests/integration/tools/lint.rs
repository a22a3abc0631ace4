//! ansible-lint finds the same with refit's links as with ansible-core.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::tools;
use crate::support::Project;
use crate::support::links::{run, with_links};

/// What follows `hosts` in each playbook.
const PLAYS: [(&str, &str); 14] = [
    ("good", "roles: [good]"),
    ("untidy", "tasks:\n    - shell: ls\n    - name: copy\n      copy: src=a dest=b"),
    ("only_ansible_has_it", "debugger: on_failed"),
    ("unknown_module", "tasks:\n    - name: A\n      acme.lost.thing:"),
    ("nested", "tasks:\n    - name: A\n      block:\n        - name: B\n          debgu:"),
    ("two_modules", "tasks:\n    - name: A\n      debug:\n      ping:"),
    ("misspelt_keyword", "tasks:\n    - name: A\n      debug:\n      whn: true"),
    ("play_keyword", "gather: false"),
    ("variable", "vars:\n    a-b: 1"),
    ("listed_role", "roles:\n    - absent"),
    ("imported_role", "tasks:\n    - name: A\n      import_role:\n        name: absent"),
    ("no_file", "tasks:\n    - name: A\n      import_tasks:"),
    ("malformed", "tasks:\n    - text"),
    ("imports_malformed", "tasks:\n    - name: A\n      import_tasks: tasks/malformed.yml"),
];

fn project() -> Project {
    let project = Project::new()
        .file("playbooks/empty.yml", "---\n")
        .file("playbooks/tasks/malformed.yml", "---\n- text\n")
        .file("playbooks/roles/good/tasks/main.yml", "---\n- name: A\n  ansible.builtin.ping:\n")
        .file(
            "roles/broken/tasks/main.yml",
            "---\n- name: A\n  ansible.builtin.ping:\n- name: B\n",
        );
    for (name, rest) in PLAYS {
        project.write(
            &format!("playbooks/{name}.yml"),
            format!("---\n- name: Play\n  hosts: all\n  {rest}\n"),
        );
    }
    project
}

/// The rule and the place of each finding.
fn findings(report: &str) -> BTreeSet<String> {
    let all: Vec<Value> = serde_json::from_str(report).unwrap();
    all.iter().map(|it| format!("{} {}", it["check_name"], it["location"])).collect()
}

#[test]
#[ignore = "needs ansible-lint, and takes a minute"]
fn its_findings_are_the_same() {
    let lint = "ansible-lint --offline --format json";
    let real = run(&project().env("PATH", format!("{}:/usr/bin", tools().display())), lint);
    let linked = with_links(project(), &[&tools(), Path::new("/usr/bin")]);
    let own = run(&linked, lint);
    own.exits(2).says("'whn' is not a valid attribute").says("syntax-check[unknown-module]");
    assert_eq!(findings(&own.stdout), findings(&real.exits(2).stdout));

    // With ansible-core 2.19, this is an `internal-error`.
    linked.write("absent.yml", "---\n- name: A\n  import_playbook: nowhere.yml\n");
    run(&linked, &format!("{lint} absent.yml")).exits(2).says("syntax-check[missing-file]");
    run(&linked, &format!("{lint} playbooks/good.yml")).succeeds();
}
