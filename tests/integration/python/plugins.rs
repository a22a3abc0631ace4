use super::{play, with_ansible, without_ansible};
use crate::support::Project;
use crate::support::sshd::Sshd;

const FILTERS: &str = r#"
    import os
    class FilterModule:
        def filters(self):
            return {
                "shout": lambda text, end="!": text.upper() + end,
                "same": lambda value: value,
                "braces": lambda _: "{" "{ 6 * 7 }}",
                "process": lambda _: os.getpid(),
                "divide": lambda number: number / 0,
                "leave": lambda _: os._exit(1),
                "basename": lambda _: "overridden",
            }
"#;

const TESTS: &str = r#"
    class TestModule:
        def tests(self):
            return {"long": lambda text, least=4: len(text) >= least}
"#;

const LOOKUP: &str = r#"
    from ansible.plugins.lookup import LookupBase
    class LookupModule(LookupBase):
        def run(self, terms, variables=None, suffix=""):
            return [variables[term] + suffix for term in terms]
"#;

fn local(tasks: &str) -> Project {
    let project = Project::local(&play(tasks))
        .file("filter_plugins/own.py", FILTERS)
        .file("test_plugins/own.py", TESTS)
        .file("lookup_plugins/named.py", LOOKUP);
    with_ansible(project)
}

#[test]
fn a_filter_shapes_a_command_over_ssh() {
    let sshd = Sshd::start();
    let project = local("\n- shell: echo {{ 'hello' | shout(end='s') }} >/var/tmp/said\n")
        .file("hosts", &format!("node {}\n", sshd.host_vars("ops")));
    project.play(&[]).succeeds();
    assert_eq!(sshd.exec("cat /var/tmp/said"), "HELLOs\n");
    project.refit(["check", "play.yml"]).succeeds();
}

#[test]
fn filters_tests_and_lookups_reuse_a_worker_and_exchange_only_data() {
    let project = local(
        r#"
        - vars: {loud: "{{ 'a' | shout }}", kept: "{{ 0 | braces }}"}
          assert:
            that:
              - "['a', 'b'] | map('shout') | list == ['A!', 'B!']"
              - "['ab', 'abcd'] | select('long') | list == ['abcd'] and 'ab' is long(2)"
              - lookup('named', 'loud', suffix='?') == 'A!?'
              - "{1: [none, 2.5, true]} | same == {1: [none, 2.5, true]}"
              - kept | length == 11 and kept | same == kept and lookup('named', 'kept') == kept
              - 1 | process == 2 | process
              - absent | shout | default('undefined') == 'undefined'
              - lookup('named', 'absent', errors='ignore') is none
              - "'a/b' | basename == 'overridden' and 'a/b' | ansible.builtin.basename == 'b'"
        - debug: msg="item {{ item }}"
          with_named: [inventory_hostname]
        "#,
    );
    project.play(&[]).succeeds().says("item node");
}

#[test]
fn the_plugins_of_a_collection_and_of_a_role_included_later_work() {
    let project = local(
        r#"
        - assert:
            that: "[1, 1] | community.general.counter == {1: 2} and 'a' | shout == 'A!'"
        - include_role: name={{ 'late' }}
        "#,
    )
    .file("roles/late/tasks/main.yml", "- debug: msg={{ 'late' | yell }}")
    .file("roles/late/filter_plugins/yell.py", &FILTERS.replace("shout", "yell"));
    project.play(&[]).succeeds().says("LATE!");
}

#[test]
fn a_plugin_that_raises_or_ends_the_process_fails_only_its_task() {
    let project = local(
        "
        - {debug: 'msg={{ 1 | divide }}', ignore_errors: true}
        - {debug: 'msg={{ 1 | leave }}', ignore_errors: true}
        - {debug: 'msg={{ 1 | acme.things.first }}', ignore_errors: true}
        - {debug: 'msg={{ 1 is acme.things.second }}', ignore_errors: true}
        - {debug: 'msg={{ 1 | third }}', ignore_errors: true}
        - debug: msg={{ 'again' | shout }}
        ",
    );
    let collection = "collections/ansible_collections/acme/things";
    project.write(&format!("{collection}/meta/runtime.yml"), "{}");
    for (file, name) in [
        (format!("{collection}/plugins/filter/first.py"), "first"),
        (format!("{collection}/plugins/test/several.py"), "second"),
        ("filter_plugins/several.py".into(), "third"),
    ] {
        project.write(&file, format!("import absent\ndef filters(): return {{'{name}': 1}}\n"));
    }
    let output = project.play(&[]);
    for name in ["'acme.things.first' failed:", "`acme.things.second`", "`third`"] {
        output.says(&format!("{name} cannot be loaded: ModuleNotFoundError: No module named"));
    }
    output.succeeds().says("division by zero").says("ended without an answer").says("AGAIN!");
}

#[test]
fn without_ansible_core_a_plugin_is_missing() {
    let project = without_ansible(local("\n- debug: msg={{ 'a' | shout }}\n"));
    project.play(&[]).exits(2).says("the filter `shout` needs Python").says("install ansible-core");
    project.refit(["check", "play.yml"]).exits(1).says("0 error, 1 missing");
}

#[test]
fn ansible_core_is_not_started_for_native_work() {
    let project = local("\n- debug: msg={{ 'a' | upper }}\n")
        .script("bin/ansible-playbook", "#!/bin/sh\n: >started\n");
    let folder = project.path("bin").display().to_string();
    let project = project.env("PATH", folder);
    project.play(&[]).succeeds();
    assert!(!project.path("started").exists());
}
