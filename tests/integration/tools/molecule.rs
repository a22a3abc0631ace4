//! `molecule test`, on localhost in a throwaway system and in a container.

use std::path::Path;

use super::tools;
use crate::support::Project;
use crate::support::links::{run, with_links};
use crate::support::podman::Podman;
use crate::support::project::Output;
use crate::system::throwaway;

/// A role that needs a role and a collection, with a scenario for one host of these variables.
fn role(host: &str, is_managed: bool) -> Project {
    let project = Project::new()
        .file("meta/main.yml", "galaxy_info: {namespace: acme, role_name: motd}")
        .file(
            "tasks/main.yml",
            r"
            - name: Write
              copy: {content: '{{ greeting }}', dest: /etc/greeting}
            - name: Always changes
              command: 'true'
              when: lookup('env', 'FAULT') == 'idempotence'
            - name: Changes, but not the second time
              command: 'true'
              tags: molecule-idempotence-notest
            - name: Fails
              fail: {msg: asked to}
              when: lookup('env', 'FAULT') == 'converge'
            ",
        )
        .file("shared/words/galaxy.yml", "{namespace: acme, name: words, version: 1.0.0}")
        .file("shared/words/roles/hello/tasks/main.yml", "- set_fact: {greeting: hello}")
        .file("shared/base/tasks/main.yml", "- ping:")
        .file("molecule/default/requirements.yml", "- {src: ../../shared/base, name: base}")
        .file(
            "molecule/default/collections.yml",
            "collections: [{name: ../../shared/words, type: dir}]",
        )
        .file(
            "molecule/default/molecule.yml",
            &format!(
                "
                driver: {{name: default, options: {{managed: {is_managed}}}}}
                platforms: [{{name: instance}}]
                provisioner: {{name: ansible, inventory: {{host_vars: {{instance: {host}}}}}}}
                "
            ),
        )
        .file(
            "molecule/default/converge.yml",
            "- {hosts: all, roles: [base, acme.words.hello, acme.motd]}",
        )
        .file(
            "molecule/default/verify.yml",
            r"
            - hosts: all
              gather_facts: false
              tasks:
                - {command: cat /etc/greeting, register: found, changed_when: false}
                - assert: {that: [found.stdout == 'hello', refit_version is defined]}
            ",
        )
        .env("ANSIBLE_GALAXY_SERVER", "http://127.0.0.1:9");
    with_links(project, &[&tools(), Path::new("/usr/bin"), Path::new("/usr/sbin")])
}

#[test]
#[ignore = "needs Molecule, and takes a minute"]
fn a_scenario_passes_on_localhost_and_its_failures_are_told() {
    let project = role("{ansible_connection: local}", false);
    project.write("prefix.py", "import sys; print(sys.base_prefix, end='')");
    let python = run(&project, "python prefix.py").stdout;
    let venv = tools().join("..").canonicalize().unwrap();
    let mut shared = vec![venv.to_str().unwrap()];
    shared.extend(Some(python.as_str()).filter(|prefix| *prefix != "/usr"));
    let path = format!("PATH={}:{}:/usr/bin", project.path(".links").display(), tools().display());
    let test = |fault: &str| {
        let mut command = throwaway(&project, &shared);
        command.args([
            "env",
            &path,
            "LC_ALL=C.UTF-8",
            &format!("FAULT={fault}"),
            "molecule",
            "test",
        ]);
        Output::from(command.output().unwrap())
    };
    test("none")
        .succeeds()
        .says("acme.words:1.0.0 was installed")
        .says("All assertions passed")
        .never_says("does not honour");
    test("idempotence")
        .exits(1)
        .says("=> acme.motd : Always changes")
        .never_says("=> acme.motd : Write");
    test("converge").exits(2).says("asked to").never_says("All assertions passed");
}

#[test]
#[ignore = "needs Molecule"]
fn a_scenario_passes_in_a_container_that_it_makes() {
    let step = |command| {
        format!("- {{hosts: localhost, gather_facts: false, tasks: [command: podman {command}]}}")
    };
    let project = role("{ansible_connection: containers.podman.podman}", true)
        .file("molecule/default/create.yml", &step("run --detach --pull never --name instance box"))
        .file("molecule/default/destroy.yml", &step("rm --force --time 0 --ignore instance"));
    let podman = Podman::start();
    podman.shell(&project, "molecule test").succeeds().says("All assertions passed");
    assert_eq!(podman.shell(&project, "podman ps --all --quiet").succeeds().stdout, "");
}
