//! Something breaks while a file is staged.

use std::fs::{self, File};

use super::{finish_play, is_running, project, signal, start_play};
use crate::support::sshd::{Sshd, wait_until};

const SESSION: &str = "sshd: ops@notty";

/// An edit that is not idempotent, with a validation that waits.
const EDIT: &str = "
    - replace:
        path: d/conf
        regexp: end
        replace: more end
        validate: sh -c 'touch started; until [ -e go ]; do sleep 0.05; done; cat %s'
";

fn prepare(sshd: &Sshd) {
    sshd.exec("cd home/ops; rm -f go started; mkdir -p d; echo end >d/conf; chown -R ops: d");
}

fn staged(sshd: &Sshd) -> usize {
    fs::read_dir(sshd.home("ops").join("d")).unwrap().count() - 1
}

#[test]
fn a_killed_refit_leaves_no_staged_file() {
    let sshd = Sshd::start();
    for no_agent in ["", "1"] {
        prepare(&sshd);
        let project = project(&sshd, "ops", "", EDIT).env("REFIT_NO_AGENT", no_agent);
        let mut refit = start_play(&project, &sshd);
        assert_eq!(staged(&sshd), 1);
        refit.kill().unwrap();
        wait_until("the staged file is gone", || staged(&sshd) == 0);
        finish_play(refit, &sshd);
        wait_until("the validation ends", || !is_running(&sshd, "touch started"));
        assert_eq!(sshd.exec("cat home/ops/d/conf"), "end\n");
    }
}

#[test]
fn the_next_session_removes_what_a_killed_one_staged_but_not_a_live_one() {
    let sshd = Sshd::start();
    for no_agent in ["", "1"] {
        prepare(&sshd);
        let other = project(&sshd, "ops", "", "- ping:").env("REFIT_NO_AGENT", no_agent);
        let editing = project(&sshd, "ops", "", EDIT);
        let mut refit = start_play(&editing, &sshd);
        other.play(&[]).succeeds();
        signal(&sshd, "STOP", "refit/agent-");
        refit.kill().unwrap();
        signal(&sshd, "KILL", "refit/agent-");
        finish_play(refit, &sshd);
        wait_until("the agent is gone", || !is_running(&sshd, "refit/agent-"));
        assert_eq!(staged(&sshd), 1);
        other.play(&[]).succeeds();
        assert_eq!(staged(&sshd), 0);
        wait_until("the validation ends", || !is_running(&sshd, "touch started"));
    }
}

#[test]
fn a_cut_connection_stages_the_file_again() {
    let sshd = Sshd::start();
    for no_agent in ["", "1"] {
        prepare(&sshd);
        let project = project(&sshd, "ops", "", EDIT).env("REFIT_NO_AGENT", no_agent);
        let refit = start_play(&project, &sshd);
        signal(&sshd, "KILL", SESSION);
        wait_until("the staged file is gone", || staged(&sshd) == 0);
        finish_play(refit, &sshd).succeeds();
        assert_eq!(sshd.exec("cd home/ops/d; ls -A; cat conf"), "conf\nmore end\n");
    }
}

#[test]
fn an_edit_whose_answer_is_lost_is_made_once() {
    let sshd = Sshd::start();
    let tasks =
        "- command: touch started\n- replace: {path: d/conf, regexp: end, replace: more end}";
    for no_agent in ["", "1"] {
        prepare(&sshd);
        // The lock holds the write back on the node until it has been sent a second time.
        let conf = File::open(sshd.home("ops").join("d/conf")).unwrap();
        conf.lock().unwrap();
        let project = project(&sshd, "ops", "", tasks).env("REFIT_NO_AGENT", no_agent);
        let refit = start_play(&project, &sshd);
        wait_until("the write arrives", || staged(&sshd) == 1);
        signal(&sshd, "KILL", SESSION);
        wait_until("the write arrives again", || staged(&sshd) == 2);
        conf.unlock().unwrap();
        finish_play(refit, &sshd).succeeds().recap("node", "changed=2");
        wait_until("the staged files are gone", || staged(&sshd) == 0);
        assert_eq!(sshd.exec("cat home/ops/d/conf"), "more end\n");
    }
}
