//! `refit check`, and what `refit run` refuses before it starts.

use serde_json::Value;

use crate::support::Project;

/// Each finding as `kind file:line`.
fn findings(project: &Project, path: &str) -> Vec<String> {
    let output = project.refit(["check", "--format", "json", path]);
    let report: Value = serde_json::from_str(&output.stdout).expect("a JSON report");
    let brief = |finding: &Value| {
        let file = finding["file"].as_str().and_then(|file| file.rsplit('/').next());
        format!(
            "{} {}:{}",
            finding["kind"].as_str().expect("a kind"),
            file.expect("a file"),
            finding["line"]
        )
    };
    let mut findings: Vec<_> =
        report["findings"].as_array().expect("findings").iter().map(brief).collect();
    findings.sort();
    findings
}

fn faulty_project() -> Project {
    Project::local(
        r"
        - hosts: all
          roles: [web, absent]
          tasks:
            - comand: uptime
            - debug: {mgs: hello}
            - debug: {msg: '{{ a | defualt(1) }}'}
              when: a ==
            - include_tasks: more.yml
            - some.collection.module: {}
            - ping:
              connection: winrm
        ",
    )
    .file("more.yml", "- ping:\n  wehn: true\n- include_tasks: nowhere.yml\n")
    .file("roles/web/tasks/main.yml", "- template: {src: site.j2, dest: /tmp/site}\n")
    .file("roles/web/templates/site.j2", "fine\n{% if open %}\n{{ broken\n")
}

#[test]
fn reports_every_finding_at_once_with_its_kind_and_line() {
    assert_eq!(
        findings(&faulty_project(), "play.yml"),
        [
            "error more.yml:2",
            "error more.yml:3",
            "error play.yml:4",
            "error play.yml:5",
            "error play.yml:6",
            "error play.yml:7",
            "error site.j2:3",
            "missing play.yml:2",
            "missing play.yml:9",
            "unsupported play.yml:10",
        ]
    );
}

#[test]
fn shows_the_source_line_the_includes_and_a_suggestion() {
    faulty_project()
        .refit(["check", "play.yml"])
        .exits(1)
        .says("more.yml:2:3\n  2 |   wehn: true\n    |   ^\n  included from ")
        .says("did you mean `when`?")
        .says("did you mean `command`?")
        .says("did you mean `msg`?")
        .says("did you mean `default`?")
        .says("1 need Python");
}

#[test]
fn checks_each_task_file_of_a_role_folder() {
    let project = faulty_project().file("roles/web/tasks/unused.yml", "- pnig:\n");
    assert_eq!(findings(&project, "roles/web"), ["error site.j2:3", "error unused.yml:1"]);
}

#[test]
fn the_bundled_playbooks_are_clean_and_need_no_python() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/playbooks")).unwrap();
    let name = |entry: std::fs::DirEntry| {
        Some(entry.file_name().to_str()?.strip_suffix(".yml")?.to_owned())
    };
    let names: Vec<_> = folder.flatten().filter_map(name).collect();
    Project::new()
        .refit(["check".to_owned()].into_iter().chain(names))
        .succeeds()
        .says("0 error, 0 missing, 0 unsupported, 0 warning")
        .says("(100%)");
}

#[test]
fn run_refuses_what_refit_lacks_before_any_change() {
    let project = Project::local(
        "
        - hosts: all
          tasks:
            - command: touch changed
            - include_tasks: later.yml
        ",
    )
    .file("later.yml", "- ping:\n  become_method: runas\n");
    project.play(&[]).exits(4).says("does not have the become method `runas`").says("later.yml:1");
    assert!(!project.path("changed").exists());
}

#[test]
fn run_fails_on_a_mistake_only_when_it_reaches_it() {
    let project = Project::local(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - debug: {msg: '{{ 1 | no_such_filter }}'}
              when: false
            - command: touch changed
            - debug: {msg: '{{ inventory_hostnme }}'}
        ",
    );
    let output = project.play(&[]);
    output.exits(2).recap("node", "changed=1 skipped=1 failed=1");
    output.says("play.yml:7:20").says("did you mean `inventory_hostname`?");
    assert!(project.path("changed").exists());
}

#[test]
fn a_file_that_imports_itself_is_refused() {
    Project::local("- hosts: all\n  tasks:\n    - import_tasks: again.yml\n")
        .file("again.yml", "- import_tasks: again.yml\n")
        .play(&[])
        .exits(1)
        .says("nest more than 200 deep");
}

#[test]
fn each_task_of_a_playbook_in_json_has_its_own_line() {
    let playbook = r#"[{"hosts": "all", "tasks": [
        {"debug": {"msg": "\ud83d\ude00"}},
        {"debug": {"msg": "{{ 1 | nofilter }}"}},
        {"debug": {"msg": {"__ansible_unsafe": "{{ 1 | neither }}"}}},
        {"debug": {"mgs": "a"}}
    ]}]"#;
    let project = Project::new().file("play.json", playbook);
    assert_eq!(findings(&project, "play.json"), ["error play.json:3", "error play.json:5"]);
    project.refit(["check", "play.json"]).exits(1).says("4 of 4");
}

#[test]
fn includes_are_followed_through_role_path_and_playbook_dir_and_the_rest_are_counted() {
    let project = Project::local(
        r#"
        - hosts: all
          roles: [web]
          tasks:
            - include_tasks: "{{ playbook_dir ~ '/beside.yml' }}"
            - include_tasks: "{{ chosen | default('absent.yml') }}"
            - include_tasks: "{{ lookup('pipe', 'touch ran') }}"
        "#,
    )
    .file("beside.yml", "- debug: {mgs: a}")
    .file("roles/web/tasks/main.yml", r#"- include_tasks: "{{ role_path }}/tasks/more.yml""#)
    .file("roles/web/tasks/more.yml", "- comand: uptime");
    assert_eq!(findings(&project, "play.yml"), ["error beside.yml:1", "error more.yml:1"]);
    let output = project.refit(["check", "play.yml"]);
    output.says("2 includes were not followed").says("not followed: ").says("play.yml:6");
    assert!(!project.path("ran").exists());
}

#[test]
fn an_unknown_parameter_that_may_be_omitted_is_only_a_warning() {
    let project = Project::local(
        "- hosts: all\n  tasks:\n  - ping: {date: '{{ a | d(omit) }}'}\n  - ping: {date: '{{ a }}'}\n",
    );
    assert_eq!(findings(&project, "play.yml"), ["error play.yml:4", "warning play.yml:3"]);
}
