//! Native modules with `poll: 0`, which run in the background. The conformance cases have the rest.

use super::project;
use crate::support::sshd::Sshd;

#[test]
fn the_run_waits_for_a_job_under_become_and_a_later_run_finds_its_result() {
    let tasks = r#"
        - when: jid is undefined
          become: true
          become_user: app
          block:
            - {name: slow, wait_for: {timeout: 1}, async: 60, poll: 0}
            - {name: doomed, file: {path: /etc/sudoers, state: absent}, async: 60, poll: 0}
            - {file: {path: ~/made, state: touch}, async: 60, poll: 0, register: job}
            - debug: {msg: "jid={{ job.ansible_job_id }} "}
        - when: jid is defined
          block:
            - {async_status: {jid: "{{ jid }}"}, register: as_ops, ignore_errors: true}
            - {async_status: {jid: "{{ jid }}"}, register: as_app, become: true, become_user: app}
            - debug: {msg: "{{ as_ops.msg }}; {{ as_app is finished }} {{ as_app.owner }}"}
    "#;
    let sshd = Sshd::start();
    let project = project(&sshd, "ops", "", tasks);
    let output = project.play(&[]);
    output
        .succeeds()
        .says("the job of `doomed` on node failed")
        .never_says("`slow` on node failed");
    assert!(sshd.home("app").join("made").exists());
    let mut words = output.stdout.split(['"', ' ']);
    let jid = words.find(|word| word.starts_with("jid=")).unwrap();
    project.play(&["-e", jid]).succeeds().says("could not find job; True app");
}
