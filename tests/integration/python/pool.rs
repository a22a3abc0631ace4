//! Workers that run side by side, hang, die, or outlive their use.

use std::fs;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::{play, with_ansible};
use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::wait_until;

const LOOKUP: &str = r#"
    import os, random, subprocess, time
    from ansible.plugins.lookup import LookupBase
    class LookupModule(LookupBase):
        def run(self, terms, variables=None):
            what, host = terms[0], variables["inventory_hostname"]
            if what == "meet":
                open(f"met/{host}", "w").close()
                while len(os.listdir("met")) < 6:
                    time.sleep(0.01)
            if what in ("hang", "orphan"):
                child = subprocess.Popen(["sleep", "600"])
                open("partial", "w").write(f"{os.getpid()} {child.pid} {os.getppid()}")
                os.rename("partial", "hanging")
                if what == "orphan":
                    os.kill(os.getppid(), 9)
                child.wait()
            if what == "crash" and host == "n1":
                os.kill(os.getpid(), 9)
            if what == "litter":
                os.environ["LITTER"] = "left"
                os.chdir("/")
                os.umask(0o777)
                random.seed(1)
            elif os.umask(0o022) == 0o777 or random.random() == random.Random(1).random():
                return ["littered"]
            return [os.environ.get("LITTER", "clean") if os.path.exists("met") else "astray"]
"#;

fn local(tasks: &str) -> Project {
    let project = Project::local(&play(tasks)).file("lookup_plugins/act.py", LOOKUP);
    fs::create_dir(project.path("met")).unwrap();
    with_ansible(project)
}

/// The worker that hung, the program that it started, and the worker's parent.
fn wait_for_their_end(project: &Project) {
    for id in project.read("hanging").split(' ') {
        wait_until("a Python process ends", || {
            let status = fs::read_to_string(format!("/proc/{id}/stat"));
            status.ok().is_none_or(|status| status.contains(") Z "))
        });
    }
}

fn hanging(project: &Project) -> Child {
    let mut command = project.command(["run", "-i", "hosts", "play.yml"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the lookup hangs", || project.path("hanging").exists());
    child
}

#[test]
fn workers_wait_side_by_side_and_one_that_dies_or_hangs_harms_no_other() {
    let project = local(
        r#"
        - {debug: {msg: "{{ lookup('act', 'meet') }}"}, timeout: 20}
        - debug: {msg: "{{ lookup('act', 'crash') }}"}
        - debug: {msg: "{{ lookup('act', 'hang', errors='ignore') }}"}
          timeout: 1
          when: inventory_hostname == 'n2'
        - template: {src: slow.j2, dest: never}
          timeout: 1
          when: inventory_hostname == 'n3'
          register: slow
          ignore_errors: true
        - assert:
            that:
              - lookup('act', 'litter') and lookup('act', 'look') == 'clean'
              - (slow is timedout) == (inventory_hostname == 'n3')
        "#,
    )
    .file("slow.j2", "{{ lookup('act', 'hang') }}")
    .file("hosts", "n[1:6] ansible_connection=local\n");
    let output = project.play(&[]);
    output.exits(2).says("got signal 9").says("`act` did not finish: the task timed out");
    output.recap("n1", "failed=1").recap("n2", "failed=1").recap("n3", "failed=0 ignored=1");
    output.recap("n6", "ok=3 failed=0");
    wait_for_their_end(&project);
}

#[test]
fn a_worker_ends_with_its_parent_and_the_next_task_gets_new_ones() {
    let project = local(
        r#"
        - {debug: {msg: "{{ lookup('act', 'orphan') }}"}, ignore_errors: true}
        - assert: {that: "lookup('act', 'look') == 'clean'"}
        "#,
    );
    project.play(&[]).succeeds().says("was killed with its parent process");
    wait_for_their_end(&project);
}

#[test]
fn the_second_signal_ends_a_plugin_that_hangs() {
    let project = local("\n- debug: msg={{ lookup('act', 'hang') }}\n");
    let child = hanging(&project);
    for signal in [Signal::INT, Signal::TERM] {
        kill_process(Pid::from_child(&child), signal).unwrap();
    }
    Output::from(child.wait_with_output().unwrap()).exits(99).says("the task was interrupted");
    wait_for_their_end(&project);
}

#[test]
fn no_process_outlives_a_refit_that_is_killed() {
    let project = local("\n- debug: msg={{ lookup('act', 'hang') }}\n");
    let mut child = hanging(&project);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_for_their_end(&project);
    assert_eq!(fs::read_dir(project.home().join(".ansible/tmp")).unwrap().count(), 0);
}
