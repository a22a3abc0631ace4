//! A block whose `rescue` or `always` ran before its host failed.

use rustix::process::Signal;

use super::record::with_copy;
use super::{Running, failed, project, ran, resume};
use crate::support::Project;

const RESTART: &[&str] = &["--blocks", "restart"];

/// The play has failed for want of the file `healthy`, which is there by now.
fn mended(play: &str) -> Project {
    let project = Project::local(play);
    project.play(&[]).exits(2);
    project.write("healthy", "");
    project
}

#[test]
fn a_release_that_was_rolled_back_is_deployed_again() {
    let project = mended(include_str!("plays/rollback.yml"));
    assert_eq!(project.read("app.conf"), "version=1\n");
    resume(&project, &[]).succeeds().recap("localhost", "ok=2 changed=2 rescued=0 failed=0");
    assert_eq!(project.read("app.conf"), "version=2\n");
}

#[test]
fn a_command_is_repeated_only_with_the_flag() {
    let project = mended(include_str!("plays/always.yml"));
    resume(&project, &[])
        .exits(1)
        .says("`Take out of service` on localhost")
        .says("--blocks restart")
        .never_says("Disruptive step");
    assert!(!project.path("did").exists());
    resume(&project, RESTART).succeeds();
    assert_eq!([project.read("did"), project.read("lb")], ["ran while drained\n", "serving\n"]);
}

#[test]
fn the_outermost_block_starts_again_through_roles_and_includes() {
    let play = "
        - hosts: all
          tasks:
            - shell: TRACE before
            - block:
                - {name: Drain, shell: 'TRACE drain'}
                - include_role: {name: app}
              always: [shell: 'TRACE back']
            - shell: TRACE after
    ";
    let inner = "
        - block: [{name: Deploy, shell: 'TRACE deploy'}, shell: 'SOUND']
          rescue: [shell: 'TRACE undo', command: 'false']
    ";
    let project = failed(
        project(play)
            .file("roles/app/tasks/main.yml", "- include_tasks: inner.yml")
            .file("roles/app/tasks/inner.yml", &super::playbook(inner)),
    );
    resume(&project, &[]).exits(1).says("`Drain` on a\n").says("`app : Deploy` on a");
    resume(&project, RESTART).succeeds().recap("a", "ok=8 rescued=0 failed=0");
    assert_eq!(ran(&project, "a"), "before drain deploy undo back drain deploy back after");
    assert_eq!(ran(&project, "b"), "before drain deploy back after");
}

#[test]
fn a_block_that_came_through_stands_and_a_failed_always_goes_on() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - block: [shell: 'TRACE tried; false']
              rescue: [shell: 'TRACE rescued', meta: end_play]
        - hosts: a
          tasks:
            - block: [shell: 'TRACE body']
              always: [shell: 'TRACE one', shell: 'TRACE two; SOUND']
        ",
    ));
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "tried rescued body one two two");
}

#[test]
fn a_change_that_was_not_undone_keeps_its_handler() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - block:
                - {copy: {content: x, dest: one}, notify: one, register: one}
                - {stat: {path: two}, register: two}
                - {copy: {content: x, dest: two}, notify: two, when: not two.stat.exists}
                - shell: SOUND
              always: [copy: {content: x, dest: tidied}]
            - assert: {that: one is changed}
          handlers: [{name: one, shell: 'TRACE one'}, {name: two, shell: 'TRACE two'}]
        ",
    ));
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "one two");
}

#[test]
fn a_handler_that_failed_inside_a_block_starts_that_again() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - block:
                - {copy: {content: new, dest: conf}, notify: restart}
                - meta: flush_handlers
              rescue: [copy: {content: old, dest: conf}, fail: {}]
          handlers: [{name: restart, shell: 'TRACE $(cat conf); SOUND'}]
        ",
    ));
    resume(&project, &[]).succeeds();
    assert_eq!([ran(&project, "a"), project.read("conf")], ["new new", "new"]);
}

#[test]
fn what_ran_once_for_all_runs_again_for_the_host_that_starts_again() {
    for order in ["sorted", "reverse_sorted"] {
        let project = failed(project(&format!(
            "
            - hosts: all
              order: {order}
              tasks:
                - block:
                    - {{name: Drain, shell: 'echo drain >>lb.ran; wc -l <lb.ran', run_once: true, register: n}}
                    - shell: SOUND
                  always: [{{shell: 'echo back >>lb.ran', run_once: true}}]
                - shell: TRACE got {{{{ n.stdout }}}}
            "
        )));
        resume(&project, &[]).exits(1).says("`Drain` on a");
        resume(&project, RESTART).succeeds();
        let all = ["lb", "a", "b"].map(|host| ran(&project, host));
        assert_eq!(all, ["drain back drain back", "got 3", "got 1"], "{order}");
    }
}

#[test]
fn a_kill_after_the_restart_repeats_nothing_more() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - block: [shell: 'TRACE first', shell: 'SOUND', shell: 'TRACE last; WAIT']
              always: [shell: 'TRACE always']
        ",
    ));
    let command = project.command(["resume", "last", "--blocks", "restart"]);
    Running::start(&project, command).until(|| project.path("started").exists()).kill();
    project.write("go", "");
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "first always first last always");
}

#[test]
fn a_block_that_was_interrupted_goes_on_from_its_middle() {
    for tasks in [
        "{block: [shell: 'TRACE one', shell: 'WAIT'], always: [shell: 'TRACE two']}",
        "{block: [shell: 'TRACE one', fail: {}], rescue: [shell: 'TRACE two', shell: 'WAIT']}",
    ] {
        let project = project(&format!("[{{hosts: a, tasks: [{tasks}]}}]"));
        let running = Running::waiting(&project).signal(Signal::INT).until_it_says("interrupted");
        running.signal(Signal::INT).finish().exits(99);
        project.write("go", "");
        resume(&project, &[]).succeeds();
        assert_eq!(ran(&project, "a"), "one two", "{tasks}");
    }
}

/// Its journal was written before journals said anything about blocks. Never write it anew.
#[test]
fn a_block_in_an_older_journal_starts_again_too() {
    let project = with_copy("resume/kept-block", "")
        .env("REFIT_JOURNAL_KEY", "the-key-of-the-kept-run-is-no-secret")
        .file("app.conf", "version=1")
        .file("healthy", "");
    project.refit(["resume", "run"]).exits(1).says("has to start again").says("resume once more");
    project.refit(["resume", "run"]).succeeds();
    assert_eq!([project.read("app.conf"), ran(&project, "a")], ["version=2", ""]);
}
