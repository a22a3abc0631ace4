//! A command that was running on a real node when refit was killed.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Running, playbook, resume};
use crate::support::Project;
use crate::support::project::Output;
use crate::support::relay::{Action, Relay};
use crate::support::sshd::{Sshd, wait_until};

const SLOW: &str = "
    - shell: echo once >>runs; echo before; WAIT; echo after; touch ended
      args: {creates: runs}
      register: slow
      failed_when: false
    - debug: {msg: 'it said <{{ slow.stdout_lines | join(\" \") }}>'}
";

struct Scene {
    sshd: Sshd,
    project: Project,
}

impl Scene {
    fn new(tasks: &str, no_agent: &str) -> Self {
        let sshd = Sshd::start();
        let hosts = format!("node {} ansible_ssh_timeout=1\n", sshd.host_vars("root"));
        let project = Project::new().file("hosts", &hosts).env("REFIT_NO_AGENT", no_agent);
        let tasks = textwrap::indent(&playbook(tasks), "  ");
        project.write("play.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:{tasks}"));
        Self { sshd, project }
    }

    fn waiting(&self) -> Running<'_> {
        Running::play(&self.project).until(|| self.has("started"))
    }

    fn killed(tasks: &str, no_agent: &str) -> Self {
        let scene = Self::new(tasks, no_agent);
        scene.waiting().kill();
        scene
    }

    fn has(&self, name: &str) -> bool {
        self.sshd.home("root").join(name).exists()
    }

    fn runs(&self) -> String {
        fs::read_to_string(self.sshd.home("root").join("runs")).unwrap()
    }

    fn go(&self) {
        fs::write(self.sshd.home("root").join("go"), "").unwrap();
    }

    /// Ends the processes of this test's node that have `text` in their command line.
    fn end(&self, text: &str) {
        for process in self.sshd.processes().iter().filter(|process| process.contains(text)) {
            self.sshd.exec(&format!("kill -9 {} || true", process.split(' ').next().unwrap()));
        }
    }

    fn let_it_end(&self) {
        self.go();
        let is_refits =
            |process: &String| process.contains("refit/agent-") || process.contains("started");
        wait_until("the node is at rest", || !self.sshd.processes().iter().any(is_refits));
    }
}

#[test]
fn a_running_command_is_attached_to_with_all_its_output() {
    for no_agent in ["", "1"] {
        let scene = Scene::killed(SLOW, no_agent);
        let command = scene.project.command(["resume", "last", "--stream"]);
        let resumed = Running::start(&scene.project, command).until_it_says("before");
        scene.go();
        resumed.finish().succeeds().says("it said <before after>");
        assert_eq!(scene.runs(), "once\n");
    }
}

#[test]
fn a_command_that_has_ended_since_gives_its_result() {
    for no_agent in ["", "1"] {
        let scene = Scene::killed(SLOW, no_agent);
        scene.let_it_end();
        resume(&scene.project, &[]).succeeds().says("it said <before after>");
        assert_eq!(scene.runs(), "once\n");
    }
}

/// A terminal signals its whole foreground group, which must not include ssh.
#[test]
fn neither_ctrl_c_nor_a_closed_terminal_harms_a_command() {
    let scene = Scene::new(SLOW, "");
    let project = &scene.project;
    let tmux = |arguments: &[&str]| {
        let output = project.program("tmux").args(["-S", "tmux.socket"]).args(arguments).output();
        Output::from(output.expect("tmux, from Debian's package `tmux`")).succeeds();
    };
    let events = || fs::read_to_string(project.last_run().join("events.jsonl")).unwrap();
    tmux(&["new-session", "-d", env!("CARGO_BIN_EXE_refit"), "run", "-i", "hosts", "play.yml"]);
    wait_until("the command runs", || scene.has("started"));
    tmux(&["send-keys", "C-c"]);
    wait_until("refit is interrupted", || events().contains("interrupted"));
    tmux(&["kill-server"]);
    wait_until("refit notices", || events().contains("the terminal is gone"));
    scene.go();
    wait_until("refit ends", || events().contains("run_finished"));
    assert!(scene.has("ended") && !events().contains("it said"));
    assert_eq!(scene.sshd.logins(), 1);
    resume(project, &[]).succeeds().says("it said <before after>");
    assert_eq!(scene.runs(), "once\n");
}

#[test]
fn a_lost_spool_stops_the_run_until_it_is_told_that_the_command_ran() {
    for no_agent in ["", "1"] {
        let scene = Scene::killed(SLOW, no_agent);
        scene.let_it_end();
        scene.sshd.exec("rm -rf home/root/.cache/refit/spool/* home/root/.cache/refit/jobs/*");
        for _ in 0..2 {
            resume(&scene.project, &[])
                .exits(1)
                .says("cannot know whether the command of `shell` ran on node")
                .says("the node has lost its record")
                .says("--assume node=ran")
                .never_says("it said");
        }
        resume(&scene.project, &["--assume", "nod=ran"]).exits(1).says("has no host `nod`");
        resume(&scene.project, &["--assume", "node=ran"]).succeeds().says("it said <>");
        assert_eq!(scene.runs(), "once\n");
    }
}

#[test]
fn a_restarted_node_stops_the_run_until_it_is_told_that_the_command_did_not_run() {
    let scene = Scene::killed(SLOW, "");
    scene.end("refit/agent-");
    scene.end("started");
    scene.sshd.exec(
        "cat /proc/sys/kernel/random/uuid >boot; mount --bind boot /proc/sys/kernel/random/boot_id",
    );
    scene.go();
    resume(&scene.project, &[]).exits(1).says("the node has restarted");
    assert_eq!(scene.runs(), "once\n");
    resume(&scene.project, &["--assume", "not-run"]).succeeds().says("it said <before after>");
    assert_eq!(scene.runs(), "once\nonce\n");
}

#[test]
fn a_task_that_failed_with_an_unknown_outcome_is_not_simply_tried_again() {
    let scene = Scene::new("\n- shell: echo once >>runs; WAIT", "");
    let running = scene.waiting();
    scene.end("refit/agent-");
    running.finish().exits(2).says("the outcome is unknown");
    resume(&scene.project, &[]).exits(1).says("the process that watched it is gone");
    assert_eq!(scene.runs(), "once\n");
}

#[test]
fn a_host_that_became_unreachable_is_attached_to_when_it_is_back() {
    let scene = Scene::new(SLOW, "");
    let running = scene.waiting();
    scene.end("[listener]");
    scene.end("sshd: root");
    running.finish().exits(4);
    resume(&scene.project, &[]).exits(4);
    assert!(scene.sshd.listen());
    scene.go();
    resume(&scene.project, &[])
        .succeeds()
        .says("it said <before after>")
        .recap("node", "unreachable=0");
    assert_eq!(scene.runs(), "once\n");
}

#[test]
fn a_module_of_several_commands_waits_and_repeats_none() {
    let tasks = "
        - systemd_service: {name: web, state: restarted, daemon_reload: true}
          environment: {PATH: '{{ lookup(\"file\", \"path\") }}'}
          register: unit
        - assert: {that: unit is changed}
    ";
    let scene = Scene::new(tasks, "");
    let home = scene.sshd.home("root");
    let script = playbook(
        "
        case $1 in show) echo LoadState=loaded; echo ActiveState=active; exit;; esac
        echo $1 >>runs
        case $1 in restart) WAIT;; esac",
    );
    fs::write(home.join("systemctl"), format!("#!/bin/sh{script}")).unwrap();
    scene.sshd.exec("chmod +x home/root/systemctl");
    scene.project.write("path", format!("{}:/usr/bin:/bin", home.display()));
    scene.waiting().kill();
    let resumed = Running::resume(&scene.project).until_it_says("still running");
    scene.go();
    resumed.finish().succeeds();
    assert_eq!(scene.runs(), "daemon-reload\nrestart\n");
}

#[test]
fn a_post_that_got_no_answer_is_not_sent_again_unasked() {
    for (answer, posts) in [("ran", 1), ("not-run", 2)] {
        let is_first = AtomicBool::new(true);
        let server = Relay::start("", move |_| {
            if is_first.swap(false, Ordering::SeqCst) {
                Action::Stall
            } else {
                Action::status(200, "")
            }
        });
        let task = format!("uri: {{url: 'http://{}/deploy', method: post}}", server.address);
        let project = super::project(&format!("[{{hosts: a, tasks: [{task}]}}]"));
        Running::play(&project).until(|| !server.seen().is_empty()).kill();
        resume(&project, &[]).exits(1).says("cannot know whether").says("--assume a=ran");
        resume(&project, &["--assume", answer]).succeeds().recap("a", "ok=1 changed=0");
        assert_eq!(server.seen().len(), posts);
    }
}

#[test]
fn a_reboot_that_happened_meanwhile_is_not_repeated() {
    let tasks = "
        - shell: echo first >id; printf '#!/bin/sh\\necho once >>runs; touch started' >restart; chmod +x restart
        - reboot: {reboot_command: restart, search_paths: [.], boot_time_command: cat id, reboot_timeout: 100}
    ";
    let scene = Scene::killed(tasks, "");
    scene.sshd.exec("echo second >home/root/id; rm -rf home/root/.cache/refit/spool");
    resume(&scene.project, &[]).succeeds().recap("node", "changed=2");
    assert_eq!(scene.runs(), "once\n");
}
