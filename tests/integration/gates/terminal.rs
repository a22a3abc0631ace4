//! A gate's question, on the terminal that `script` makes.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::json;

use super::{LEASE, RUN, cluster, versions};
use crate::support::Project;
use crate::support::sshd::wait_until;

const CTRL_C: &str = "\x03";

struct Attended<'a> {
    project: &'a Project,
    script: Child,
}

impl<'a> Attended<'a> {
    fn upgrade(project: &'a Project) -> Self {
        let line =
            format!("exec {} {RUN} upgrade_cluster -e @gates.json", project.binary.display());
        let mut script = project.program("script");
        script.args(["-qefc", &line, "/dev/null"]).env("TERM", "xterm");
        script.stdin(Stdio::piped()).stdout(File::create(project.path("screen")).unwrap());
        Self { project, script: script.spawn().unwrap() }
    }

    fn screen(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.project.path("screen")).unwrap()).into_owned()
    }

    fn wait_until_asked(&self, gate: &str, times: usize) {
        let question = format!("Go on past the gate after the {gate}? (yes/no) ");
        wait_until(&question, || self.screen().matches(&question).count() == times);
    }

    fn press(&mut self, keys: &str) {
        self.script.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn exits(mut self, code: i32) {
        wait_until("the run ends", || self.script.try_wait().unwrap().is_some());
        assert_eq!(self.script.wait().unwrap().code(), Some(code));
    }
}

impl Drop for Attended<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen());
        }
        _ = (self.script.kill(), self.script.wait());
    }
}

#[test]
#[ignore = "watches the Lease being renewed: scripts/test --full runs it"]
fn a_person_is_asked_under_the_lease_and_may_refuse_or_interrupt() {
    let cluster = cluster(&json!(["after_control_plane", "after_first_worker"]));
    let renewed = || {
        cluster.kubectl("-n kube-system get lease refit-upgrade -o 'jsonpath={.spec.renewTime}'")
    };

    let mut run = Attended::upgrade(&cluster.project);
    run.press("yes\n");
    run.wait_until_asked("control planes of 1.33.4", 1);
    let before = renewed();
    wait_until("the Lease is renewed", || renewed() != before);
    run.press("\n");
    run.wait_until_asked("control planes of 1.33.4", 2);
    run.press("no\n");
    run.exits(15);
    assert_eq!(versions(&cluster), "v1.33.4 v1.32.3 v1.32.3");

    let mut run = Attended::upgrade(&cluster.project);
    run.wait_until_asked("control planes of 1.33.4", 1);
    run.press("yes\n");
    run.wait_until_asked("first worker of 1.33.4", 1);
    run.press(CTRL_C);
    run.exits(99);
    assert_eq!(versions(&cluster), "v1.33.4 v1.33.4 v1.32.3");
    assert_eq!(cluster.kubectl(LEASE), "");

    let mut run = Attended::upgrade(&cluster.project);
    for gate in ["first worker of 1.33.4", "control planes of 1.34.3", "first worker of 1.34.3"] {
        run.wait_until_asked(gate, 1);
        run.press("yes\n");
    }
    run.exits(0);
    assert_eq!(versions(&cluster), "v1.34.3 v1.34.3 v1.34.3");
}
