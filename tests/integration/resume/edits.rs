//! The playbook, its variables or the inventory change before a run is resumed.

use super::{edit, failed, project, ran, resume};
use crate::support::Project;

/// `a` has failed `Check`, and `b` has finished.
fn halfway() -> Project {
    let play = "
        - hosts: all
          vars: {version: v1, tool: 'true'}
          tasks:
            - include_vars: more.yml
            - name: Install
              shell: TRACE {{ version }}
            - name: Configure
              template: {src: conf.j2, dest: '{{ playbook_dir }}/{{ inventory_hostname }}.conf'}
            - name: Elsewhere
              shell: TRACE never
              when: false
            - name: Check
              shell: TRACE check; {{ tool }}; SOUND
            - name: Last
              shell: TRACE {{ word }}
    ";
    failed(project(play).file("conf.j2", "old").file("more.yml", "word: last"))
}

#[test]
fn the_failed_task_may_be_fixed_although_another_host_has_finished_it() {
    let project = halfway();
    edit(&project, "play.yml", "check;", "fixed;");
    edit(&project, "play.yml", "'true'", "':'");
    edit(&project, "play.yml", "never", "not ever");
    edit(&project, "play.yml", "name: Install", "name: Put it in");
    project.write("play.yml", format!("# A comment.\n{}", project.read("play.yml")));
    resume(&project, &[]).succeeds();
    assert_eq!([ran(&project, "a"), ran(&project, "b")], ["v1 check fixed last", "v1 check last"]);
}

#[test]
fn an_edit_of_a_finished_task_is_named_and_nothing_runs() {
    let edits = [
        (
            "play.yml",
            "ran {{ version }}",
            "ran new",
            "its module or arguments changed after `Install` finished on a",
        ),
        (
            "play.yml",
            "version: v1",
            "version: v2",
            "the variable `version` changed after `Install`",
        ),
        ("play.yml", "when: false", "when: true", "its conditions changed after `Elsewhere`"),
        (
            "play.yml",
            "- name: Install",
            "- ping:\n    - name: Install",
            "`ping` stands where a ran `Install`",
        ),
        ("conf.j2", "old", "new", "conf.j2 changed after `Configure`"),
        (
            "hosts",
            "a ansible",
            "a ansible_host=other ansible",
            "the variable `ansible_host` changed",
        ),
        ("hosts", "b ansible", "c ansible", "it has lost the host b and gained the host c"),
    ];
    let project = halfway();
    for (file, old, new, complaint) in edits {
        let before = project.read(file);
        project.write(file, before.replace(old, new));
        resume(&project, &[]).exits(1).says(complaint).says("play.yml:").says("To go on from here");
        assert_eq!(ran(&project, "a"), "v1 check");
        project.write(file, before);
    }
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "v1 check check last");
}

#[test]
fn an_edited_task_can_be_kept_or_redone() {
    for (choice, on_a, on_b, conf) in [
        ("keep", "v1 check check last", "v1 check last", "old"),
        ("redo", "v1 check v2 check last", "v1 check last v2", "new"),
    ] {
        let project = halfway();
        edit(&project, "play.yml", "v1", "v2");
        edit(&project, "conf.j2", "old", "new");
        resume(&project, &["--edited", choice]).succeeds();
        assert_eq!([ran(&project, "a"), ran(&project, "b")], [on_a, on_b]);
        assert_eq!(project.read("b.conf"), conf);
    }
}

#[test]
fn a_redone_task_that_fails_costs_none_of_the_later_ones() {
    let project = halfway();
    edit(&project, "conf.j2", "old", "{{ missing }}");
    resume(&project, &["--edited", "redo"]).exits(1).says("`Configure` failed when a ran it again");
    edit(&project, "conf.j2", "{{ missing }}", "new");
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "b"), "v1 check last");
    assert_eq!(project.read("b.conf"), "new");
}

#[test]
fn variables_are_loaded_again_if_their_file_has_changed() {
    let project = halfway();
    edit(&project, "more.yml", "last", "other");
    resume(&project, &[]).exits(1).says("the variable `word` changed after `Last` finished on b");
    resume(&project, &["--edited", "keep"]).succeeds();
    assert_eq!([ran(&project, "a"), ran(&project, "b")], ["v1 check check other", "v1 check last"]);
}

#[test]
fn a_fix_may_put_a_task_before_the_failed_loop_and_change_its_items() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - name: Each
              shell: TRACE {{ item }}; [ {{ item }} != typo ]
              loop: [one, typo, three]
        ",
    ));
    edit(&project, "play.yml", "[one, typo, three]", "[zero, one, two, three]");
    edit(&project, "play.yml", "- name: Each", "- shell: TRACE new\n    - name: Each");
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "one typo three new zero two");
}

#[test]
fn a_misspelt_handler_can_be_corrected() {
    let project = project(
        "
        - hosts: a
          tasks: [{shell: 'TRACE task', notify: restrat}]
          handlers: [{name: restart, shell: 'TRACE handler'}]
        ",
    );
    project.play(&[]).exits(1);
    edit(&project, "play.yml", "restrat", "restart");
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "task handler");
}

#[test]
fn a_host_that_is_given_up_leaves_what_it_ran_once() {
    let project = failed(project(
        "
        - hosts: all
          any_errors_fatal: true
          tasks:
            - {shell: 'TRACE once; echo shared', run_once: true, register: once}
            - shell: SOUND
            - shell: TRACE {{ once.stdout }}
        ",
    ));
    resume(&project, &["--limit", "b"]).exits(1).says("it has lost the host a");
    resume(&project, &["--limit", "b", "--edited", "keep"]).succeeds();
    assert_eq!([ran(&project, "a"), ran(&project, "b")], ["once", "shared"]);
}
