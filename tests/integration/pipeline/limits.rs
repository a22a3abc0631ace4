//! Locks, windows, deadlines and drift.

use std::thread::sleep;
use std::time::Duration;

use chrono::{TimeDelta, Utc};

use super::{WAIT, play, release, start};

/// The window of Tokyo that spans these hours from now.
fn window(from: i64, to: i64) -> String {
    let at = |hours| (Utc::now() + TimeDelta::hours(hours)).with_timezone(&chrono_tz::Asia::Tokyo);
    format!("{}-{} Asia/Tokyo", at(from).format("%a %R"), at(to).format("%R"))
}

#[test]
fn a_lock_names_its_holder_and_ends_with_it() {
    let project = play(&format!("\ntasks:\n- shell: {WAIT}"));
    let mut holder = start(&project, &["--lock", "nightly"]);
    let run = project.last_run();
    let id = run.file_name().expect("an id").to_string_lossy();
    let named = format!("`nightly` is held by run {id} (play.yml), process {} of", holder.id());
    project.play(&["--lock", "nightly"]).exits(11).says(&named).never_says("PLAY");
    assert_eq!(project.last_run(), run);
    project.play(&["--lock", "nightly", "--syntax-check"]).succeeds();
    let ping = |lock| project.refit(["exec", "all", "-i", "hosts", "-m", "ping", "--lock", lock]);
    ping("other").succeeds();
    ping("nightly").exits(11);

    // Its commands are still running, and must not have inherited the lock.
    holder.kill().expect("a running refit");
    holder.wait().expect("refit ends");
    ping("nightly").succeeds();
    project.write("go", "");
}

#[test]
fn a_lock_file_that_leads_elsewhere_is_not_written() {
    let project = play("\ntasks: []").file("precious", "kept");
    std::os::unix::fs::symlink("precious", project.path("refit-x.lock")).expect("a link");
    project.play(&["--lock", "x"]).exits(1).says("cannot lock ./refit-x.lock");
    assert_eq!(project.read("precious"), "kept");
}

#[test]
fn nothing_starts_outside_the_window() {
    let project = play("\ntasks:\n- command: touch ran");
    let output = project.play(&["--window", &window(2, 4)]);
    output.exits(12).says("stopped: outside the window").says("which next opens on");
    output.says("not attempted: web1, web2, web3");
    assert!(!project.path("ran").exists());
    project.refit(["runs"]).says("interrupted");

    project.play(&["--window", &window(-23, 0).replace("Tokyo", "Seoul")]).exits(12);
    project.play(&["--window", &window(-22, 1)]).succeeds().recap("web3", "changed=1");
}

#[test]
fn a_batch_that_has_begun_finishes_and_the_next_waits() {
    let body = format!(
        "\nserial: 2\ntasks:\n- {{shell: '{WAIT}', notify: Restart}}\nhandlers:\n- {{name: Restart, debug: }}"
    );
    let limit = Duration::from_secs(8);
    let (opens, closes) = (Utc::now() - TimeDelta::hours(1), Utc::now() + limit);
    let window = format!("{}-{} UTC", opens.format("%T"), closes.format("%T"));
    let cases = [(["--window", &window], 12), (["--deadline", "8s"], 13)].map(|(flags, code)| {
        let project = play(&body);
        (start(&project, &flags), project, code)
    });
    sleep(limit);
    for (run, project, code) in cases {
        let output = release(&project, run);
        output.exits(code).says("POSTPONED").says("not attempted: web3").recap("web2", "ok=2");
        output.never_says("[web3]");
    }
}

#[test]
fn drift_has_its_own_exit_code_and_a_failure_outranks_it() {
    let project = play("\ntasks:\n- copy: {content: x, dest: made}\n- fail:\n  when: f is defined");
    let check = ["--check", "--fail-on-change"];
    project.play(&check).exits(10).says("3 hosts would change");
    project.play(&["--check", "--fail-on-change", "-e", "f=1"]).exits(2);
    project.play(&[]).succeeds();
    project.play(&check).succeeds();
}

#[test]
fn faulty_flags_are_refused_by_name() {
    let project = play("\ntasks: []");
    for (flag, value, cause) in [
        ("--window", "Saturday", "expected days, hours and a time zone"),
        ("--window", "Sot 02:00-06:00 UTC", "`Sot` is not a day"),
        ("--window", "Sat 02:00-25:00 UTC", "`25:00` is not a time of day"),
        ("--window", "Sat 02:00-06:00 Europe/Stokholm", "`Europe/Stokholm` is not a time zone"),
        ("--window", "Sat 02:00-02:00 UTC", "ends when it starts"),
        ("--deadline", "soon", "expected a duration"),
        ("--lock", "../x", "expected up to 100 letters"),
    ] {
        project.play(&[flag, value]).exits(2).says(flag).says(cause);
    }
}
