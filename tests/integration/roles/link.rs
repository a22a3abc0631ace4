//! The link named `ansible-galaxy`. The real program passes the same scenario.

use std::path::Path;

use serde_json::{Value, json};

use super::hub::{self, Hub, TOKEN};
use crate::support::links::{run, with_links};
use crate::support::{Project, cache};

const NOTHING_TO_DO: &str = "Nothing to do. All requested collections are already installed";

fn roles(project: &Project, hub: &Hub) {
    let galaxy = |line: &str| run(project, &format!("ansible-galaxy {line}"));
    let install = |line: &str| galaxy(&format!("{line} -s {} --token {TOKEN}", hub.address));
    project.write("ansible.cfg", hub.settings(""));
    galaxy("role list").exits(5).says("None of the provided paths were usable");
    galaxy("install").exits(5);
    install("install acme.web,1.0.0")
        .succeeds()
        .says("- acme.web (1.0.0) was installed successfully\n- adding dependency: acme.common\n");
    install("role install acme.web,1.0.0")
        .succeeds()
        .says("- acme.web (1.0.0) is already installed, skipping.");
    install("role install acme.web,1.1.0")
        .succeeds()
        .says("use --force to change version to 1.1.0");
    assert_eq!(project.read("roles/acme.web/tasks/main.yml"), "1.0.0");
    install("role install -f acme.web").succeeds();
    galaxy("list").succeeds().says("- acme.web, 1.1.0\n").says("- acme.common, 1.1.0\n");
    install("role install acme.absent").exits(1);

    project.write("web.tar.gz", hub::role("web", "packed"));
    project.write(
        "both.yml",
        "{roles: [acme.absent, {src: web.tar.gz, name: own}], collections: [acme.base]}",
    );
    install("install -r both.yml -p other --no-deps --ignore-errors").succeeds();
    assert_eq!(project.read("other/own/tasks/main.yml"), "packed");
    assert!(!project.path("other/acme.common").exists() && !project.path("collections").exists());
    install("install -i -r both.yml").succeeds().says("acme.base:2.0.0 was installed successfully");
    assert!(!project.path("both.lock").exists());
}

fn collections(project: &Project, hub: &Hub) {
    let galaxy = |line: &str| run(project, &format!("ansible-galaxy collection {line}"));
    project.write("ansible.cfg", hub.settings("team, basic, certified"));
    galaxy("install acme.base:==1.0.0").succeeds().says("acme.base:1.0.0 was installed");
    galaxy("install acme.base").succeeds().says(NOTHING_TO_DO);
    galaxy("install acme.app acme.db acme.cloud -vvv")
        .succeeds()
        .says("'acme.base:1.0.0' is already installed, skipping.");
    galaxy("install --upgrade acme.app").succeeds().says("acme.base:1.5.0 was installed");
    galaxy("install --force --no-deps acme.app").succeeds().says("acme.app:1.0.0 was installed");
    galaxy("install -U --pre acme.base>=2").succeeds().says("acme.base:3.0.0-rc1 was installed");
    galaxy("install acme.absent").exits(1);
    galaxy("install --offline acme.base:2.0.0").exits(1);
    assert!(hub.sent_to_store.lock().iter().all(String::is_empty));

    project.write("db.tar.gz", hub::collection("db", "1.1.0"));
    galaxy("install db.tar.gz").succeeds().says(NOTHING_TO_DO);
    galaxy("install db.tar.gz -f -p other").succeeds();
    assert!(project.path("other/ansible_collections/acme/db/MANIFEST.json").exists());
    let source = "{namespace: acme, name: own, version: 0.1.0, readme: R, authors: [a], build_ignore: ['*.log']}";
    for (name, text) in
        [("galaxy.yml", source), ("R", ""), ("docs/a.log", ""), ("tests/output/a", "")]
    {
        project.write(&format!("own/{name}"), text);
    }
    for line in
        ["init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a", "tag v1"]
    {
        run(project, &format!("git -C own {line}")).succeeds();
    }
    for source in ["./own".into(), format!("git+file://{},v1", project.path("own").display())] {
        galaxy(&format!("install {source}")).succeeds().says("acme.own:0.1.0 was installed");
        let has =
            |name| project.path("collections/ansible_collections/acme/own").join(name).exists();
        assert_eq!(
            ["MANIFEST.json", "R", "galaxy.yml", "docs/a.log", "tests/output"].map(has),
            [true, true, false, false, false]
        );
    }

    let folder = project.path("collections/ansible_collections").display().to_string();
    let listed: Value =
        serde_json::from_str(&galaxy("list --format=json").succeeds().stdout).unwrap();
    let versions = [
        ("app", "1.0.0"),
        ("base", "3.0.0-rc1"),
        ("cloud", "4.0.0"),
        ("db", "1.1.0"),
        ("own", "0.1.0"),
    ];
    let expected =
        versions.map(|(name, version)| (format!("acme.{name}"), json!({"version": version})));
    assert_eq!(listed[&folder], Value::from_iter(expected));
    let table =
        format!("\n# {folder}\nCollection Version\n---------- -------\nacme.db    1.1.0  \n");
    assert_eq!(galaxy("list acme.db").succeeds().stdout, table);
}

#[test]
fn it_installs_and_lists_as_ansible_galaxy_does() {
    let (project, hub) = (with_links(Project::new(), &[Path::new("/usr/bin")]), Hub::start());
    roles(&project, &hub);
    collections(&project, &hub);
    project.refit(["roles", "list"]).says("role acme.web 1.1.0").says("collection acme.own 0.1.0");
    // Ansible checks the files against the manifests that refit wrote.
    let real = cache().join("ansible/bin/ansible-galaxy");
    run(&project, &format!("{} collection verify --offline acme.own", real.display())).succeeds();
}

#[test]
fn no_install_deletes_what_is_the_users_own() {
    let collection = "c/ansible_collections/acme/own";
    let manifest = format!("{collection}/galaxy.yml");
    let project = with_links(Project::new(), &[Path::new("/usr/bin")])
        .env("ANSIBLE_GALAXY_SERVER", "http://127.0.0.1:9")
        .file(&manifest, "{namespace: acme, name: own, version: 0.1.0}")
        .file("roles/mine/tasks/main.yml", "[]")
        .file("roles/notes/todo", "")
        .file("roles/cloned/.git/HEAD", "")
        .file("roles/cloned/meta/.galaxy_install_info", "version: v1");
    let galaxy = |line: &str| run(&project, &format!("ansible-galaxy {line}"));
    galaxy(&format!("collection install -f -p c ./{collection}")).exits(1).says("holds the source");
    for (name, objection) in [("notes", "is no role"), ("cloned", "is a git checkout")] {
        project.write("r.yml", format!("[{{src: ./roles/mine, name: {name}}}]"));
        galaxy("role install -f -p roles -r r.yml").exits(1).says(objection);
    }
    for kept in [manifest.as_str(), "roles/notes/todo", "roles/cloned/.git/HEAD"] {
        assert!(project.path(kept).exists(), "{kept}");
    }
    project.write("r.yml", "[{src: ./roles/mine, name: mine}]");
    galaxy("role install -p roles -r r.yml").succeeds();
    assert!(!project.path("roles/mine/meta").exists());
}

#[test]
fn force_spares_the_users_own_collection_that_is_only_a_dependency() {
    let (project, hub) = (with_links(Project::new(), &[Path::new("/usr/bin")]), Hub::start());
    let manifest = "collections/ansible_collections/acme/base/galaxy.yml";
    project.write("ansible.cfg", hub.settings("team"));
    project.write(manifest, "{namespace: acme, name: base, version: 2.1.0}");
    let galaxy = |line: &str| run(&project, &format!("ansible-galaxy collection install {line}"));
    for flag in ["--force", "--force-with-deps"] {
        galaxy(&format!("{flag} acme.app")).exits(1).says("only as a dependency");
    }
    let install = ["roles", "install", "--force", "--collection", "acme.app"];
    project.refit(install).exits(1).says("only as a dependency");
    assert!(project.path(manifest).exists());
    galaxy("--force acme.app acme.base").succeeds();
    assert!(!project.path(manifest).exists());
}

#[test]
#[ignore = "starts Ansible 25 times"]
fn the_real_program_passes_the_same_scenario() {
    let path = format!("{}:/usr/bin", cache().join("ansible/bin").display());
    let (project, hub) = (Project::new().env("PATH", path), Hub::start());
    roles(&project, &hub);
    collections(&project, &hub);
}

#[test]
fn what_refit_does_not_do_goes_to_the_next_program_of_that_name() {
    let project = Project::new()
        .script("wrapped/ansible-galaxy", "#!/bin/sh\nexec .links/ansible-galaxy \"$@\"\n")
        .file("signed.yml", "collections: [{name: acme.base, signatures: [file:///a.asc]}]");
    let [wrapped, real] = ["wrapped", "real"].map(|name| project.path(name));
    let project =
        with_links(project, &[&wrapped, &real]).env("ANSIBLE_GALAXY_SERVER", "http://127.0.0.1:9");
    let lines = [
        ("init web", "'init'", 2),
        ("collection install --keyring k a.b", "--keyring", 2),
        ("install -r signed.yml", "`signatures`", 1),
    ];
    for (line, name, code) in lines {
        run(&project, &format!("ansible-galaxy {line}"))
            .exits(code)
            .says(name)
            .says("install ansible-core");
    }
    let project = project.script("real/ansible-galaxy", "#!/bin/sh\necho \"got $*.\"; exit 7\n");
    for (line, ..) in lines {
        run(&project, &format!("ansible-galaxy {line}")).exits(7).says(&format!("got {line}."));
    }
}
