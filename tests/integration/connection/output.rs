//! A result holds all of a command's output, or fails whoever reads it.

use super::both_ways;
use crate::support::sshd::wait_until;

#[test]
fn children_are_heard_for_as_long_as_they_keep_printing() {
    // Forty short pauses outlast any fixed wait, and leave a busy machine time for each.
    let tasks = r"
        - shell: (for n in $(seq 40); do sleep 0.05; echo $n; done) &
          register: late
          failed_when: late.stdout_lines | length != 40
    ";
    both_ways(tasks, |_, project| _ = project.play(&[]).succeeds());
}

fn leave_a_daemon_that_keeps_printing(timeout: u32) {
    let tasks = format!(
        r#"
        - ping:
        - shell: (until [ -e go ]; do echo tick; sleep 0.05; done; echo tock && touch lived) &
          timeout: {timeout}
          register: started
          failed_when: started.rc != 0
        - debug: {{msg: "{{{{ started.stdout | default('hidden') }}}}"}}
        "#
    );
    both_ways(&tasks, |sshd, project| {
        let output = project.play(&[]);
        output.exits(2).recap("node", "ok=2 failed=1");
        output.says("`stdout` is not whole: a process that the command left behind kept printing");
        sshd.exec("touch home/ops/go");
        wait_until("the daemon prints again", || sshd.home("ops").join("lived").exists());
    });
}

#[test]
fn a_daemon_that_prints_past_the_timeout_lives_and_its_output_cannot_be_used() {
    leave_a_daemon_that_keeps_printing(3);
}

#[test]
#[ignore = "it waits 20 s twice"]
fn a_daemon_that_keeps_printing_does_not_hang_a_task_without_a_timeout() {
    leave_a_daemon_that_keeps_printing(0);
}
