//! Native modules with `poll: 0`, which end with refit.

use std::net::TcpListener;

use super::{Running, project, ran, resume};

#[test]
fn a_job_that_was_cut_off_starts_again_under_its_id_and_one_that_had_ended_does_not() {
    let project = project(
        "
        - hosts: a
          tasks:
            - {tempfile: {path: made}, async: 60, poll: 0, register: quick}
            - async_status: {jid: '{{ quick.ansible_job_id }}'}
              register: state
              until: state is finished
              retries: 999
              delay: 0.05
            - wait_for: {path: '{{ item }}'}
              loop: [hosts, go]
              async: 60
              poll: 0
              register: jobs
            - shell: TRACE {{ jobs.results | length }}; WAIT
            - async_status: {jid: '{{ item.ansible_job_id }}'}
              loop: '{{ jobs.results }}'
              register: state
              until: state is finished
              retries: 999
              delay: 0.05
        ",
    )
    .file("made/.keep", "");
    Running::waiting(&project).kill();
    project.write("go", "");
    resume(&project, &[]).succeeds().recap("a", "ok=5 failed=0");
    assert_eq!(ran(&project, "a"), "2");
    assert_eq!(project.path("made").read_dir().unwrap().count(), 2);
}

#[test]
fn the_run_waits_for_a_job_and_a_request_that_was_cut_off_is_not_sent_again() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("url: 'http://{}', method: POST", server.local_addr().unwrap());
    let project =
        project(&format!("- {{hosts: a, tasks: [{{uri: {{{url}}}, async: 60, poll: 0}}]}}"));
    let running = Running::play(&project).until_it_says("Waiting for the job of `uri` on a");
    let _request = server.accept().unwrap();
    running.kill();
    resume(&project, &[]).succeeds().says("the outcome is unknown: refit ended during the job");
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}
