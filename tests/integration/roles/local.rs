//! Installs from git repositories, archives and folders.

use std::fs;

use super::{archive, forget_cache, install, project};
use crate::support::Project;
use crate::support::project::Output;

const TASKS: &str = "roles/web/tasks/main.yml";

fn git(project: &Project, line: &str) -> String {
    let mut git = project.program("git");
    git.args(["-C", "upstream", "-c", "user.name=Test", "-c", "user.email=test@example.com"]);
    let output = Output::from(git.args(line.split(' ')).output().unwrap());
    output.succeeds().stdout.trim().to_owned()
}

/// Commits a file to `upstream`, moves the tag `v1` there, and gives the commit.
fn release(project: &Project, name: &str, content: &str) -> String {
    project.write(&format!("upstream/{name}"), content);
    for line in ["init -q -b trunk", "add .", "commit -qm release", "tag -f v1"] {
        git(project, line);
    }
    git(project, "rev-parse HEAD")
}

#[test]
fn a_locked_role_is_installed_again_identically_after_its_tag_has_moved() {
    let project = project("- {src: upstream, scm: git, version: v1, name: web}");
    let first = release(&project, "tasks/main.yml", "- debug: msg=first\n");
    install(&project, &[]).succeeds().says("installed role web v1");
    let lock = project.read("requirements.lock");
    assert!(lock.contains(&first), "{lock}");
    install(&project, &[]).succeeds().says("unchanged role web");

    release(&project, "tasks/main.yml", "- debug: msg=second\n");
    fs::remove_dir_all(project.path("roles")).unwrap();
    forget_cache(&project);
    install(&project, &["--locked"]).succeeds();
    assert_eq!(project.read(TASKS), "- debug: msg=first\n");
    assert_eq!(project.read("requirements.lock"), lock);

    fs::rename(project.path("upstream"), project.path("offline")).unwrap();
    project.write(TASKS, "edited");
    project.refit(["roles", "list"]).succeeds().says(&first[..12]).says("modified");
    install(&project, &["--locked"]).succeeds();
    project.write("play.yml", "- {hosts: localhost, gather_facts: false, roles: [web]}");
    project.refit(["run", "play.yml"]).succeeds().says("first");

    fs::rename(project.path("offline"), project.path("upstream")).unwrap();
    install(&project, &[]).succeeds();
    assert_eq!(project.read(TASKS), "- debug: msg=second\n");
}

#[test]
fn branches_commits_archives_folders_and_dependencies_are_installed() {
    let project = project("").file("plain/tasks/main.yml", "plain");
    let first = release(&project, "tasks/main.yml", "first");
    release(&project, "tasks/main.yml", "second");
    let url = format!("git+file://{}", project.path("upstream").display());
    let meta = format!("dependencies: [common, {{src: '{url}', version: {first}, name: needed}}]");
    project.write("packed.tar.gz", archive(&[("packed-1.0/meta/main.yml", &meta)]));
    project.write("more.yml", "- ./plain");
    project.write(
        "requirements.yml",
        format!("roles: ['{url},trunk,web', packed.tar.gz, include: more.yml]"),
    );
    install(&project, &[]).succeeds();
    let tasks = ["web", "needed", "plain"]
        .map(|role| project.read(&format!("roles/{role}/tasks/main.yml")));
    assert_eq!(tasks, ["second", "first", "plain"]);
    assert_eq!(project.read("roles/packed/meta/main.yml"), meta);
}

#[test]
fn a_collection_from_a_folder_of_a_repository_can_be_used() {
    let project = project("collections: [{name: 'upstream#/things', type: git, version: v1}]");
    release(&project, "things/galaxy.yml", "{namespace: acme, name: things, version: 1.2.0}");
    release(&project, "things/roles/greet/tasks/main.yml", "- debug: msg=greetings");
    install(&project, &[]).succeeds();
    project.refit(["roles", "list"]).says("collection acme.things 1.2.0");
    project
        .write("play.yml", "- {hosts: localhost, gather_facts: false, roles: [acme.things.greet]}");
    project.refit(["run", "play.yml"]).succeeds().says("greetings");
}

#[test]
fn locked_refuses_whatever_differs_from_the_lock() {
    let project = project("- {src: ./source, name: web}").file("source/tasks/main.yml", "first");
    install(&project, &["--locked"]).exits(1).says("requirements.lock");
    install(&project, &[]).succeeds();
    project.write("source/tasks/main.yml", "second");
    install(&project, &["--locked"]).exits(1).says("checksum in the lock");
    forget_cache(&project);
    install(&project, &["--locked"]).exits(1).says("checksum in the lock");
    project.write("requirements.yml", "- {src: ./source, name: other}");
    install(&project, &["--locked"]).exits(1).says("out of date");
    assert_eq!(project.read(TASKS), "first");
}

#[test]
fn an_archive_cannot_write_outside_its_folder() {
    let project = project("- web.tar.gz");
    let (folder, file) = (project.path(""), project.path("escaped"));
    let link = format!("-> {}", folder.display());
    for entries in [
        vec![("web/../../../../../../../project/escaped", "text")],
        vec![(file.to_str().unwrap(), "text")],
        vec![("web/link", link.as_str()), ("web/link/escaped", "text")],
        vec![("web/link", "-> ../../escaped")],
    ] {
        project.write(
            "web.tar.gz",
            archive(&[&[("web/tasks/main.yml", "[]")], &entries[..]].concat()),
        );
        install(&project, &[]).exits(1).says("leads out of its folder");
        assert!(!file.exists() && !project.path("roles/web").exists());
    }
}

#[test]
fn a_plain_tar_that_is_cut_between_members_is_refused() {
    let packed = archive(&[("web/tasks/main.yml", "[]"), ("web/defaults/main.yml", "{}")]);
    let mut whole = Vec::new();
    std::io::copy(&mut flate2::read::GzDecoder::new(&packed[..]), &mut whole).unwrap();
    let project = project("- {src: web.tar, name: web}");
    project.write("web.tar", &whole[..1024]);
    install(&project, &[]).exits(1).says("cut short");
    assert!(!project.path("roles/web").exists());
    project.write("web.tar", &whole);
    install(&project, &[]).succeeds();
    assert_eq!(project.read("roles/web/defaults/main.yml"), "{}");
}

#[test]
fn a_failed_install_leaves_the_old_one_whole() {
    let project = project("- {src: ./source, name: web}").file("source/tasks/main.yml", "first");
    install(&project, &[]).succeeds();
    let lock = project.read("requirements.lock");
    project.write("source/tasks/main.yml", "second");
    project.write("roles/own/tasks/main.yml", "handwritten");
    release(&project, "tasks/main.yml", "[]");
    for (entry, complaint) in [
        ("{src: upstream, scm: git, version: v9}", "no tag, branch or commit `v9`"),
        ("{src: ./source, name: own}", "--force"),
        ("{src: ./source, name: ../up}", "cannot be the name"),
        ("{src: ./source, verison: v1}", "did you mean `version`"),
    ] {
        project.write("requirements.yml", format!("- {{src: ./source, name: web}}\n- {entry}"));
        install(&project, &[]).exits(1).says(complaint);
        assert_eq!(project.read(TASKS), "first");
        assert_eq!(project.read("roles/own/tasks/main.yml"), "handwritten");
        assert_eq!(project.read("requirements.lock"), lock);
    }
}

#[test]
fn an_unquoted_version_is_taken_as_it_is_written() {
    let project = project("");
    for version in ["1.1", "1.10"] {
        release(&project, "tasks/main.yml", version);
        git(&project, &format!("tag {version}"));
    }
    for requirements in [
        "- {src: ./upstream, scm: git, name: web, version: 1.10}",
        r#"[{"src": "./upstream", "scm": "git", "name": "web", "version": 1.10}]"#,
    ] {
        project.write("requirements.yml", requirements);
        install(&project, &[]).succeeds();
        assert_eq!(project.read(TASKS), "1.10");
    }
}

#[test]
fn a_remote_branch_and_a_path_are_taken_as_ansible_galaxy_takes_them() {
    let project =
        project("- {src: upstream, scm: git, version: origin/trunk, name: web, path: elsewhere}");
    release(&project, "tasks/main.yml", "first");
    install(&project, &[]).succeeds().says("`path` has no effect");
    assert_eq!(project.read(TASKS), "first");
}
