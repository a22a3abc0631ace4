//! `refit roles install` with private hubs.

use std::fs;

use super::hub::{ACCESS_TOKEN, Hub, PASSWORD, REFRESH_TOKEN, TOKEN};
use super::{forget_cache, install, project};
use crate::support::project::Output;

#[test]
fn each_server_gets_its_own_login_and_nobody_else_sees_it() {
    let hub = Hub::start();
    let project = project("collections: [acme.app, acme.cloud, {name: acme.db, source: basic}]");
    project.write("ansible.cfg", hub.settings("team, open, basic, certified"));
    let first = install(&project, &[]);
    // `open` has a newer one.
    first.succeeds().says("acme.app 1.0.0").says("acme.base 1.5.0");
    first.says("acme.cloud 4.0.0").says("acme.db 1.1.0");
    forget_cache(&project);
    fs::remove_dir_all(project.path("collections")).unwrap();
    install(&project, &["--locked"]).succeeds().says("installed collection acme.cloud 4.0.0");
    assert_eq!(*hub.sent_to_store.lock(), [""; 8]);
    for secret in [TOKEN, PASSWORD, REFRESH_TOKEN, ACCESS_TOKEN] {
        first.never_says(secret);
        assert!(!project.read("requirements.lock").contains(secret));
    }
}

#[test]
fn a_server_that_refuses_ends_the_search_and_its_token_is_not_shown() {
    let hub = Hub::start();
    let project = project("collections: [acme.app]");
    let with = |list: &str, name: &str, value: &str| {
        project.write("ansible.cfg", hub.settings(list));
        let mut command = project.command(["roles", "install"]);
        Output::from(command.env(format!("ANSIBLE_GALAXY_SERVER_{name}"), value).output().unwrap())
    };
    with("team, open", "TEAM_TOKEN", "st4le")
        .exits(1)
        .says("401")
        .says("expired")
        .never_says("st4le");
    with("certified, open", "CERTIFIED_TOKEN", "st4le/+")
        .exits(1)
        .says("cannot log in")
        .never_says("st4le");
    with("team", "TEAM_VALIDATE_CERTS", "flase").exits(1).says("must be a boolean");
    with("team, lost", "LOST_TOKEN", "st4le").exits(1).says("`lost` has no `url`");
    with("basic, certified", "LOST_TOKEN", "").exits(1).says("asked: basic, certified");
    assert!(!project.path("collections").exists());
}

#[test]
fn the_token_file_is_for_the_default_server_alone() {
    let hub = Hub::start();
    let project = project("{roles: [acme.web], collections: [acme.base]}");
    project.write("ansible.cfg", hub.settings(""));
    install(&project, &[]).exits(1).says("it wants a login");
    install(&project, &["--token", TOKEN]).succeeds().says("acme.common 1.1.0");
    project.write("../home/.ansible/galaxy_token", format!("token: {TOKEN}\n"));
    install(&project, &[]).succeeds().says("acme.base 2.0.0");
    // This repository refuses a request that has any login.
    let open = format!("{}/api/galaxy/content/open/", hub.address);
    project.refit(["roles", "install", "--collection", "acme.app", "-s", &open]).succeeds();
    assert!(hub.sent_to_store.lock().iter().all(String::is_empty));
}
