//! What a resumed run keeps of the way it was started, and what it has to be given again.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use chrono::{TimeDelta, Utc};
use refit_record::journal::{JournalFile, Key};
use serde_json::{Value, json};

use super::{Running, failed, project, ran, resume};
use crate::pipeline::notify::serve;
use crate::support::Project;
use crate::support::project::Output;

const TWICE: &str = "[{hosts: a, tasks: [shell: 'TRACE one', shell: 'TRACE two; SOUND']}]";
const KEY: &str = "0123456789abcdef0123456789abcdef-of-the-job";

#[test]
fn flags_settings_and_the_folder_are_kept_and_can_be_overridden() {
    let project = project(
        "
        - hosts: all
          tasks:
            - shell: TRACE {{ word }} {{ ansible_forks }} {{ more | default('less') }}; SOUND
            - {shell: 'TRACE skipped', tags: no_thanks}
        ",
    )
    .file("a.broken", "")
    .file("elsewhere/more.yml", "more: more");
    let mut first =
        project.command(["run", "play.yml", "-ihosts", "-la", "-vv", "-e", "word=kept"]);
    first.args(["--skip-tags", "x,no_thanks"]).env("ANSIBLE_FORKS", "7");
    Output::from(first.output().unwrap()).exits(2);
    let from_elsewhere = |flags: &[&str]| {
        let mut command = project.command(["resume", "last"].iter().chain(flags));
        Output::from(command.current_dir(project.path("elsewhere")).output().unwrap())
    };
    from_elsewhere(&["--check"]).exits(1).says("cannot be resumed with --check");
    from_elsewhere(&["-e", "@more.yml"]).exits(2).says("task path:");
    fs::remove_file(project.path("a.broken")).unwrap();
    fs::rename(project.path("elsewhere/more.yml"), project.path("elsewhere/moved.yml")).unwrap();
    from_elsewhere(&[]).exits(1).says("more.yml does not exist");
    from_elsewhere(&["--forks", "3", "-e@moved.yml"]).succeeds();
    assert_eq!(ran(&project, "a"), "kept 7 less kept 7 more kept 3 more");
    assert_eq!(ran(&project, "b"), "");
}

#[test]
fn secrets_are_masked_again_and_nowhere_in_clear() {
    let project = project(
        "
        - hosts: a
          tasks:
            - {shell: 'echo fetched-$((6 * 7))-sesame', register: api_token}
            - set_fact: {plain: \"{{ lookup('password', '/dev/null', chars='x', length=19) }}\"}
            - shell: SOUND
            - shell: echo {{ api_token.stdout }} {{ plain }} {{ db_password }} {{ vaulted }} | tee out
        ",
    )
    .file("a.broken", "")
    .file("key", "vault-phrase")
    .file("vault.yml", "vaulted: vaulted-s3same");
    project.refit(["vault", "encrypt", "--vault-password-file", "key", "vault.yml"]).succeeds();
    project
        .play(&["-e", "db_password=given-sesame", "-e@vault.yml", "--vault-pass-file", "key"])
        .exits(2);
    fs::remove_file(project.path("a.broken")).unwrap();
    fs::rename(project.path("key"), project.path("moved")).unwrap();
    resume(&project, &[]).exits(1).says("cannot use the password file");
    let output = resume(&project, &["-vvv", "--vault-password-file", "moved"]);
    output.succeeds().says("******** ******** ******** ********");
    let made_up = "x".repeat(19);
    assert_eq!(
        project.read("out"),
        format!("fetched-42-sesame {made_up} given-sesame vaulted-s3same\n")
    );
    for secret in ["42-sesame", &made_up, "given-sesame", "vaulted-s3same", "vault-phrase"] {
        output.never_says(secret);
        for (path, content) in project.run_files() {
            assert!(!String::from_utf8_lossy(&content).contains(secret), "{secret} in {path:?}");
        }
    }
}

#[test]
fn another_machine_needs_only_the_folder_and_the_key() {
    let first = failed(project(TWICE).env("REFIT_JOURNAL_KEY", KEY));
    assert!(!first.state().join("journal.key").exists());
    let second = project(TWICE).file("a.broken", "");
    let folder = second.path(first.last_run().file_name().unwrap().to_str().unwrap());
    fs::rename(first.last_run(), &folder).unwrap();
    drop(first);

    let arguments = ["resume", folder.to_str().unwrap()];
    second.refit(arguments).exits(1).says("written with another key").says("REFIT_JOURNAL_KEY");
    let second = second.env("REFIT_JOURNAL_KEY", KEY);
    second
        .refit(arguments)
        .exits(2)
        .says("goes on here")
        .says(&format!("refit resume {}", arguments[1]));
    assert_eq!(ran(&second, "a"), "two");
}

#[test]
fn a_running_run_is_left_alone() {
    let project = project("[{hosts: a, tasks: [shell: 'TRACE once; WAIT']}]");
    let running = Running::waiting(&project);
    resume(&project, &[]).exits(1).says("it is still running");
    project.write("go", "");
    running.finish().succeeds();
    assert_eq!(ran(&project, "a"), "once");
}

#[test]
fn from_the_start_is_a_new_run_of_the_same_command() {
    let project = failed(project(TWICE));
    let first = project.last_run();
    resume(&project, &["--from-start"]).succeeds();
    assert_ne!(project.last_run(), first);
    assert_eq!(ran(&project, "a"), "one two one two");
}

#[test]
fn a_deadline_leaves_the_other_batches_for_later() {
    let project = project("[{hosts: all, serial: 1, tasks: [shell: 'TRACE once']}]");
    project.play(&["--deadline", "0s"]).exits(13).says("To go on from here");
    resume(&project, &[]).exits(13);
    resume(&project, &["--deadline", "1h"]).succeeds();
    assert_eq!([ran(&project, "a"), ran(&project, "b")], ["once"; 2]);
}

#[test]
fn outside_the_window_a_resumed_run_starts_nothing_and_names_only_what_is_left() {
    let play = "[{hosts: all, order: reverse_sorted, serial: 1, tasks: [shell: 'TRACE one', shell: 'TRACE two; SOUND']}]";
    let project =
        failed(project(play).file("hosts", "[all]\n0\na\nb\n[all:vars]\nansible_connection=local"));
    let at = |hours| (Utc::now() + TimeDelta::hours(hours)).format("%R");
    let output = resume(&project, &["--window", &format!("{}-{} UTC", at(2), at(4))]);
    output.exits(12).says("not attempted: 0\n").recap("b", "ok=2").recap("a", "ok=1");
    resume(&project, &[]).exits(12);
    assert_eq!(ran(&project, "a"), "one two");
    resume(&project, &["--window", "00:00-24:00"]).succeeds();
    assert_eq!(
        ["b", "a", "0"].map(|host| ran(&project, host)),
        ["one two", "one two two", "one two"]
    );
}

#[test]
fn a_secret_that_has_been_replaced_since_is_still_masked() {
    let play = "
        - hosts: a
          tasks:
            - {shell: 'echo {{ db_password }}', register: first}
            - shell: SOUND
            - debug: {msg: 'it was {{ first.stdout }}'}
    ";
    let project = failed(project(play).file("group_vars/all.yml", "db_password: old-sesame"));
    project.write("group_vars/all.yml", "db_password: new-sesame");
    resume(&project, &["--edited", "keep"]).succeeds().says("it was ********").never_says("sesame");
    for (path, content) in project.run_files() {
        assert!(!String::from_utf8_lossy(&content).contains("sesame"), "{path:?}");
    }
}

#[test]
fn an_ad_hoc_command_goes_on_with_the_hosts_that_failed() {
    let project = project("").file("a.broken", "");
    let line = super::playbook("TRACE once; SOUND");
    project.refit(["exec", "all", "-i", "hosts", "-m", "shell", "-a", &line]).exits(2);
    fs::remove_file(project.path("a.broken")).unwrap();
    resume(&project, &[]).succeeds().says("a | CHANGED").never_says("b |");
    assert_eq!([ran(&project, "a"), ran(&project, "b")], ["once once", "once"]);
}

/// Its ssh fails at once, without a connection.
fn cluster() -> Project {
    let hosts = "[kube_control_plane]\ncp1 ansible_ssh_executable=./ssh\n[kube_node]\nw1 ansible_ssh_executable=./ssh\n";
    project("")
        .script("ssh", "#!/bin/sh\necho 'No route to host' >&2\nexit 255\n")
        .file("hosts", hosts)
}

#[test]
fn a_bundled_playbook_runs_again() {
    let project = cluster();
    let run = ["run", "upgrade_cluster", "-i", "hosts", "-e", "kubernetes_version=1.33.4"];
    project.refit(run).concludes("refit run upgrade_cluster -i hosts -e kubernetes_version=1.33.4");
    let first = project.last_run();
    resume(&project, &[]).says("runs again as a new run").says("No route to host");
    assert_ne!(project.last_run(), first);
}

#[test]
fn a_playbook_that_held_a_cluster_is_not_taken_up_in_the_middle() {
    let project = cluster().file(
        "play.yml",
        "[{hosts: localhost, tasks: [shell: 'echo own >>localhost.ran', refit.k8s.cordon: {}]}]",
    );
    project.play(&[]).exits(2).concludes("refit run play.yml -i hosts");
    resume(&project, &[]).exits(1).says("held a cluster's state in memory");
    assert_eq!(ran(&project, "localhost"), "own");
}

#[test]
fn a_path_that_is_not_utf8_is_kept() {
    let project = project("").file("a.broken", "");
    let name = OsStr::from_bytes(b"pl\xe4y.yml");
    fs::write(project.path("").join(name), super::playbook(TWICE)).unwrap();
    project.refit([OsStr::new("run"), OsStr::new("-ihosts"), name]).exits(2);
    fs::remove_file(project.path("a.broken")).unwrap();
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "one two two");
}

#[test]
fn new_paths_start_where_resume_is_typed_and_are_kept() {
    let project = failed(project(TWICE))
        .file("a.broken", "")
        .file("elsewhere/others", "a ansible_connection=local")
        .file("elsewhere/chosen", "a")
        .file("elsewhere/key", "vault-phrase");
    fs::remove_file(project.path("hosts")).unwrap();
    let mut command = project.command(["resume", "last", "-iothers", "-l@chosen", "--format=json"]);
    command.args(["--vault-id=prod@key", "--junit=junit.xml"]);
    Output::from(command.current_dir(project.path("elsewhere")).output().unwrap()).exits(2);
    fs::remove_file(project.path("a.broken")).unwrap();
    resume(&project, &[]).succeeds().says(r#""event":"run_resumed""#);
    assert!(project.read("elsewhere/junit.xml").contains(r#"failures="0""#));
    assert_eq!(ran(&project, "a"), "one two two two");
}

#[test]
fn the_notify_url_is_kept_only_if_it_was_a_flag() {
    let from_variable = project(TWICE);
    let mut first = from_variable.command(["run", "-ihosts", "play.yml"]);
    let (url, server) = serve(&[204]);
    from_variable.write("a.broken", "");
    Output::from(first.env("REFIT_NOTIFY_URL", url).output().unwrap()).exits(2);
    server.join().unwrap();
    resume(&from_variable, &[]).exits(2).never_says("--notify-url");

    let from_flag = project(TWICE).file("a.broken", "").env("REFIT_NOTIFY_URL", "no URL");
    let (url, server) = serve(&[204, 204]);
    from_flag.play(&["--notify-url", &url]).exits(2);
    fs::remove_file(from_flag.path("a.broken")).unwrap();
    resume(&from_flag, &[]).succeeds();
    assert_eq!(server.join().unwrap()[1].body["outcome"], "ok");
}

/// Stores a specification in the last run's journal, in place of the run's own.
fn store_spec(project: &Project, spec: &Value) {
    let key = Key::new(KEY, "the test").unwrap();
    let (journal, _) = JournalFile::reopen(&project.last_run().join("journal"), &[key]).unwrap();
    journal.keep_spec(spec.to_string(), false).unwrap();
}

/// `specs.json` has every field that has been stored so far, so renaming one fails here. Add to it,
/// and never change what it has.
#[test]
fn stored_specifications_still_open() {
    let specs: Vec<Value> = serde_json::from_str(include_str!("specs.json")).unwrap();
    let project = failed(project(TWICE).env("REFIT_JOURNAL_KEY", KEY));
    for spec in &specs {
        store_spec(&project, spec);
        // This is refused just after the specification is read.
        resume(&project, &["--check"]).exits(1).says("cannot be resumed with --check");
    }
}

#[test]
fn a_missing_field_takes_its_default_and_an_unknown_one_is_refused() {
    let project = failed(project(TWICE).env("REFIT_JOURNAL_KEY", KEY));
    let mut spec = json!({
        "job": {"run": {"playbooks": [OsStr::new("play.yml")]}},
        "flags": {"site": {"inventory": {"inventory": ["hosts"]}}, "later": "sesame"},
        "directory": project.path("").as_os_str(),
        "environment": [],
    });
    store_spec(&project, &spec);
    resume(&project, &[]).exits(1).says("cannot use the run's flags").never_says("sesame");
    spec["flags"].as_object_mut().unwrap().remove("later");
    store_spec(&project, &spec);
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "one two two");
}
