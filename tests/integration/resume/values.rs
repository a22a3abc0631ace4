//! Values come back exactly from the journal, the events and the fact cache.

use super::{failed, project, resume};

const LARGE: &str = "1180591620717411303425";

#[test]
fn a_resumed_run_has_large_integers_spelled_text_and_its_own_conditions() {
    let project = failed(project(
        r#"
        - hosts: a
          tasks:
            - command: echo 2 > 1
              register: said
            - set_fact: {large: "{{ 2 ** 70 + 1 }}", js: '{"n":  {{ 1 }}}', own: 2 > 1, alien: "{{ said.stdout }}"}
            - shell: SOUND
            - copy: {dest: result, content: "{{ large + 0 }} {{ js }} {{ js.n }}"}
              when: "{{ own }}"
            - {debug: {}, when: "{{ alien }}", ignore_errors: true}
        "#,
    ));
    resume(&project, &[]).succeeds().says("never evaluated");
    assert_eq!(project.read("result"), format!(r#"{LARGE} {{"n":  1}} 1"#));
}

#[test]
fn a_large_integer_is_exact_in_the_events_and_the_fact_cache() {
    let settings = "[defaults]\ngathering = explicit\nfact_caching = jsonfile\nfact_caching_connection = cache\n";
    let keep = "[{hosts: a, tasks: [set_fact: {large: '{{ 2 ** 70 }}', cacheable: true}]}]";
    let project = project(keep).file("ansible.cfg", settings);
    project.play(&[]).succeeds();
    project.write("play.yml", "[{hosts: a, tasks: [debug: {msg: '{{ large + 1 }}'}]}]");
    let shown = format!(r#""msg": {LARGE}"#);
    project.play(&[]).succeeds().says(&shown);
    project.refit(["report", "last", "--output", "report.html"]).succeeds();
    assert!(project.read("report.html").contains(LARGE));
    project.play(&["--format", "json", "-v"]).succeeds().says(&shown.replace(' ', ""));
}
