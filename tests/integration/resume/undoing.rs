//! Work that a `rescue` or an `always` may have undone, and work that resuming must not skip.

use std::fs;

use super::{failed, project, ran, resume};

const RESTART: &[&str] = &["--blocks", "restart"];
const CONTINUE: &[&str] = &["--blocks", "continue"];

#[test]
fn a_rollback_of_work_before_the_block_stops_the_run() {
    for undo in ["copy: {content: v1, dest: conf}", "shell: printf v1 >conf, changed_when: false"] {
        let project = failed(project(&format!(
            "
            - hosts: a
              tasks:
                - copy: {{content: v2, dest: conf}}
                - block: [shell: 'TRACE check; SOUND']
                  rescue: [{{name: Roll back, {undo}}}, fail: {{}}]
            "
        )));
        resume(&project, &[]).exits(1).says("`Roll back` on a").says("--from-start");
        assert_eq!(ran(&project, "a"), "check");
        resume(&project, &["--from-start"]).succeeds();
        assert_eq!(project.read("conf"), "v2");
    }
}

#[test]
fn a_rollback_of_other_hosts_stops_the_run_and_one_of_its_own_does_not() {
    for (hosts, code, conf) in [("[a, b]", 1, "v1"), ("[a]", 0, "v2")] {
        let project = failed(project(&format!(
            "
            - hosts: all
              order: reverse_sorted
              serial: 1
              tasks:
                - block:
                    - copy: {{content: v2, dest: '{{{{ inventory_hostname }}}}.conf'}}
                    - shell: SOUND
                  rescue:
                    - copy: {{content: v1, dest: '{{{{ item }}}}.conf'}}
                      delegate_to: '{{{{ item }}}}'
                      loop: {hosts}
                    - fail:
            "
        )));
        resume(&project, &[]).exits(code);
        assert_eq!([project.read("a.conf"), project.read("b.conf")], [conf; 2]);
    }
}

#[test]
fn an_always_that_ends_a_drain_from_before_the_block_stops_the_run() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - copy: {content: drained, dest: lb}
            - block: [shell: 'SOUND', shell: 'TRACE $(cat lb)']
              always: [{name: Uncordon, copy: {content: serving, dest: lb}}]
        ",
    ));
    resume(&project, &[]).exits(1).says("`Uncordon` on a").says("--blocks restart");
    project.write("lb", "drained");
    resume(&project, RESTART).succeeds();
    assert_eq!([ran(&project, "a"), project.read("lb")], ["drained", "serving"]);
}

#[test]
fn an_edit_in_the_block_does_not_bring_back_one_from_before_it() {
    let play = "
        - hosts: a
          tasks:
            - lineinfile: {path: conf, line: one}
            - block: [lineinfile: {path: conf, line: two}, shell: 'SOUND']
              rescue: [{name: Reset, copy: {content: '', dest: conf}}, fail: {}]
    ";
    resume(&failed(project(play).file("conf", "")), &[]).exits(1).says("`Reset` on a");
}

#[test]
fn a_rescue_that_rolled_back_and_succeeded_stops_the_run_until_it_is_accepted() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - block: [copy: {content: v2, dest: conf}, shell: 'SOUND']
              rescue: [{name: Roll back, copy: {content: v1, dest: conf}}]
            - shell: SOUND
            - shell: test -e go
        ",
    ));
    for flags in [&[], RESTART] {
        resume(&project, flags).exits(1).says("`Roll back` on a").says("--from-start");
    }
    resume(&project, CONTINUE).exits(2);
    project.write("go", "");
    resume(&project, &[]).succeeds();
    assert_eq!(project.read("conf"), "v1");
}

#[test]
fn a_rescue_that_succeeded_and_changed_nothing_stands() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - block: [shell: 'TRACE one', fail: {}]
              rescue: [debug: {}]
              always: [shell: 'TRACE always']
            - shell: SOUND
        ",
    ));
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "one always");
}

fn guarded(ending: &str) -> String {
    format!(
        "
        - hosts: a
          vars: {{is_new: '{{{{ not found.stat.exists }}}}'}}
          tasks:
            - block:
                - {{stat: {{path: installed}}, register: found}}
                - {{copy: {{content: x, dest: installed}}, when: is_new}}
                - shell: SOUND
                - {{shell: 'TRACE never', when: found.stat.exists and false}}
                - {{name: Initialise, shell: 'TRACE initialised', when: is_new}}
              {ending}
        "
    )
}

#[test]
fn a_block_goes_on_if_its_rescue_and_always_changed_nothing() {
    for ending in ["always: [debug: {}]", "rescue: [ping: {}, assert: {that: false}]"] {
        let project = failed(project(&guarded(ending)));
        resume(&project, &[]).succeeds().recap("a", "rescued=0 failed=0");
        assert_eq!(ran(&project, "a"), "initialised", "{ending}");
    }
}

#[test]
fn a_block_that_starts_again_does_not_skip_its_rest_unasked() {
    for (first, answer, expected) in [(&[][..], CONTINUE, "initialised"), (RESTART, RESTART, "")] {
        let project = failed(project(&guarded("always: [copy: {content: x, dest: tidied}]")));
        for flags in [first, &[]] {
            resume(&project, flags).exits(1).says("`Initialise` would be skipped on a");
        }
        resume(&project, answer).succeeds();
        assert_eq!(ran(&project, "a"), expected);
    }
}

#[test]
fn a_check_that_passes_when_its_block_starts_again_needs_no_flag() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - block:
                - {stat: {path: a.broken}, register: found}
                - {fail: {}, when: found.stat.exists}
              always: [debug: {}]
        ",
    ));
    resume(&project, &[]).succeeds();
}

#[test]
fn a_run_once_handler_runs_again_for_each_resume_that_notifies_it() {
    let hosts = "a ansible_connection=local\nb ansible_connection=local\n\
                 c ansible_connection=local\nd ansible_connection=local\n";
    let play = "
        - hosts: all
          tasks:
            - shell: SOUND
            - {copy: {content: '{{ inventory_hostname }}', dest: '{{ inventory_hostname }}.conf'}, notify: reload}
          handlers: [{name: reload, shell: 'echo $(cat *.conf) >>lb.ran', run_once: true}]
    ";
    let project = failed(project(play).file("hosts", hosts).file("c.broken", ""));
    for _ in 0..2 {
        resume(&project, &[]).exits(2);
        assert_eq!(ran(&project, "lb"), "bd abd");
    }
    fs::remove_file(project.path("c.broken")).unwrap();
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "lb"), "bd abd abcd");
}

#[test]
fn a_late_notification_reaches_the_handler_that_it_names_and_no_other() {
    let play = "
        - hosts: all
          vars: {service: web}
          roles: [x, y]
          tasks:
            - {command: 'true', notify: 'x : restart', when: inventory_hostname == 'b'}
            - {shell: 'SOUND', notify: ['y : restart', 'reload {{ service }}']}
            - set_fact: {service: db}
          handlers: [{name: 'reload {{ service }}', shell: echo reload >>lb.ran, run_once: true}]
    ";
    let handler = "[{name: restart, shell: 'echo {{ role_name }} >>lb.ran', run_once: true}]";
    let project = project(play).file("roles/x/handlers/main.yml", handler);
    let project = failed(project.file("roles/y/handlers/main.yml", handler));
    assert_eq!(ran(&project, "lb"), "x y reload");
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "lb"), "x y reload y reload");
}
