//! Deadlines, daemons and jobs, through the agent and through the shell fallback.

use super::{both_ways, is_running, run_folder_holds};
use crate::support::sshd::wait_until;

#[test]
fn a_command_that_ignores_term_times_out_with_its_output_kept_and_no_process_left() {
    let tasks = r#"
        - ping:
          become: true
        - shell: trap '' TERM; echo out-$((6 * 7)); echo err-$((6 * 7)) >&2; sleep 7771 & sleep 7772
          become: true
          timeout: 3
          register: hung
          ignore_errors: true
        - debug: {msg: "registered {{ hung is failed }} {{ hung.stdout }} {{ hung.stderr }}"}
    "#;
    both_ways(tasks, |sshd, project| {
        project
            .play(&[])
            .succeeds()
            .says("timed out")
            .says(".log")
            .says("registered True out-42 err-42");
        let (_, log) = project
            .run_files()
            .into_iter()
            .find(|(_, text)| {
                String::from_utf8_lossy(text).contains("sleep 7771") && text.first() != Some(&b'{')
            })
            .unwrap();
        let log = String::from_utf8(log).unwrap();
        assert!(log.contains("out-42") && log.contains("err-42"), "{log}");
        wait_until("the command is gone", || !is_running(sshd, "sleep 777"));
    });
}

#[test]
fn term_comes_first_and_what_it_prints_is_kept() {
    let tasks = "- ping:\n- shell: trap 'echo tidy-$((6 * 7)); exit' TERM; sleep 7771 & wait\n  timeout: 3\n";
    both_ways(tasks, |_, project| {
        project.play(&[]).exits(2).says("tidy-42");
        assert!(run_folder_holds(project, "tidy-42"));
    });
}

#[test]
fn a_daemon_lives_on_and_may_print_after_refit_and_the_agent_have_gone() {
    let tasks = r"
        - shell: (until [ -e go ]; do sleep 0.1; done; seq 100000 && seq 9 >&2 && touch printed) &
          timeout: 600
    ";
    both_ways(tasks, |sshd, project| {
        project.play(&[]).succeeds();
        wait_until("the session ends", || {
            !is_running(sshd, "refit/agent-") && !is_running(sshd, "sshd: ops")
        });
        sshd.exec("touch home/ops/go");
        wait_until("the daemon prints", || sshd.home("ops").join("printed").exists());
    });
}

#[test]
fn a_later_run_finds_a_job() {
    let tasks = r#"
        - shell: echo early; until [ -e go ]; do sleep 0.1; done; echo late
          async: 600
          poll: 0
          register: job
          when: jid is undefined
        - shell: echo {{ job.ansible_job_id }} >jid
          when: jid is undefined
        - async_status: {jid: "{{ jid | default(job.ansible_job_id) }}"}
          register: state
        - debug: {msg: "finished={{ state.finished }} {{ state.stdout_lines | join('+') }}"}
        - async_status: {jid: "{{ jid }}", mode: cleanup}
          when: state is finished
    "#;
    both_ways(tasks, |sshd, project| {
        project.play(&[]).succeeds().says("finished=False");
        let jid = format!("jid={}", sshd.exec("cat home/ops/jid").trim());
        project.play(&["-e", &jid]).succeeds().says("finished=False");
        sshd.exec("touch home/ops/go");
        wait_until("the job ends", || {
            !is_running(sshd, "echo early") && !is_running(sshd, "refit/agent-")
        });
        project.play(&["-e", &jid]).succeeds().says("finished=True early+late");
        project.play(&["-e", &jid]).exits(2).says("could not find job");
    });
}
