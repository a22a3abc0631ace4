//! Ctrl-C, TERM and a closed terminal.

use rustix::process::Signal;

use super::{Running, project, ran, resume};
use crate::support::registry::Registry;
use crate::support::relay::{Action, Relay};

const LOOP: &str = "
    - hosts: a
      tasks:
        - shell: TRACE {{ item }}; WAIT; TRACE end
          loop: [one, two]
          ignore_errors: true
        - shell: TRACE next
";

#[test]
fn the_first_signal_lets_the_item_finish_and_says_how_to_resume() {
    for (signal, notice) in
        [(Signal::INT, "interrupted"), (Signal::TERM, "interrupted"), (Signal::HUP, "is gone")]
    {
        let project = project(LOOP);
        let running = Running::waiting(&project).signal(signal).until_it_says(notice);
        project.write("go", "");
        running.finish().exits(99).says("To go on from here: refit resume 2");
        assert_eq!(ran(&project, "a"), "one end");
        resume(&project, &[]).succeeds().recap("a", "changed=2 ignored=0");
        assert_eq!(ran(&project, "a"), "one end two end next");
    }
}

#[test]
fn what_the_second_signal_ends_is_tried_again() {
    for cover in ["ignore_errors: true", "failed_when: false"] {
        let project = project(&LOOP.replace("ignore_errors: true", cover));
        let running = Running::waiting(&project).signal(Signal::INT).until_it_says("interrupted");
        let output = running.signal(Signal::INT).finish();
        output.exits(99).says("the command was interrupted").says("To go on from here");
        project.write("go", "");
        resume(&project, &[]).succeeds().recap("a", "ignored=0");
        assert_eq!(ran(&project, "a"), "one one end two end next");
    }
}

#[test]
fn the_second_signal_cancels_a_copy_of_images() {
    let upstream = Registry::open();
    upstream.add("app:1");
    let source = Relay::start(&upstream.address, |request| {
        if request.is("GET", "/blobs/") { Action::Stall } else { Action::Pass }
    });
    let project = project(&format!(
        "
        - hosts: a
          tasks:
            - refit.k8s.image_export:
                images: [source: '{0}/app:1']
                dest: images.tar
                access: {{insecure: ['{0}'], timeout: 3600}}",
        source.address
    ));
    let is_stalled = || source.seen().iter().any(|request| request.is("GET", "/blobs/"));
    let running = Running::play(&project).until(is_stalled).signal(Signal::INT);
    let output = running.until_it_says("interrupted").signal(Signal::INT).finish();
    output.exits(99).says("the task was interrupted");
    for file in project.path("").read_dir().unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        assert!(name != "images.tar" && !name.starts_with(".refit-"), "{name}");
    }
}

#[test]
fn retries_go_on_where_they_were() {
    let play = "
        - hosts: a
          tasks:
            - shell: TRACE try; test -e go
              register: tried
              until: tried is success
              delay: 500
            - debug: {msg: 'took {{ tried.attempts }}'}
    ";
    let project = project(play);
    Running::play(&project).until_it_says("RETRYING").signal(Signal::TERM).finish().exits(99);
    project.write("go", "");
    resume(&project, &[]).succeeds().says("took 2");
    assert_eq!(ran(&project, "a"), "try try");
}

#[test]
fn a_term_after_a_hangup_ends_no_command() {
    let project = project(LOOP);
    let running = Running::waiting(&project).signal(Signal::HUP).until_it_says("is gone");
    let running = running.signal(Signal::TERM).until_it_says("interrupted");
    project.write("go", "");
    running.finish().exits(99);
    assert_eq!(ran(&project, "a"), "one end");
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let project = project(LOOP);
    let mut command = project.program("nohup");
    command.args([env!("CARGO_BIN_EXE_refit"), "run", "-i", "hosts", "play.yml"]);
    let running = Running::start(&project, command).until(|| project.path("started").exists());
    let running = running.signal(Signal::HUP);
    project.write("go", "");
    running.finish().succeeds();
}
