//! The tools around Ansible. Those that start its programs find refit's links in their place.

mod kubernetes;
mod lint;
mod molecule;

use std::path::{Path, PathBuf};

use crate::support::links::{run, with_links};
use crate::support::{Project, cache};

/// ansible-lint, Molecule, their ansible-core, and Kubernetes' Python client.
fn tools() -> PathBuf {
    let folder = cache().join("tools/bin");
    assert!(folder.join("molecule").exists(), "this test needs Molecule: run scripts/setup --full");
    folder
}

#[test]
fn a_link_gives_the_version_of_the_installed_core_and_says_that_it_is_refit() {
    let core = cache().join("ansible/bin");
    let project = with_links(Project::new(), &[&core]);
    project.write("version.py", "import ansible.release as it; print(it.__version__, end='')");
    let version = run(&project, "python version.py").stdout;
    for link in ["ansible", "ansible-galaxy", "ansible-playbook"] {
        let printed = run(&project, &format!("{link} --version")).stdout;
        assert!(
            printed.starts_with(&format!("{link} [core {version}]\n  this is refit ")),
            "{printed}"
        );
    }
    assert_eq!(
        project.refit(["--version"]).stdout,
        concat!("refit ", env!("CARGO_PKG_VERSION"), "\n")
    );

    // Looking for ansible-core, refit asks a wrapper for its version.
    let wrapped = Project::new()
        .script("bin/ansible-playbook", "#!/bin/sh\nexec .links/ansible-playbook \"$@\"\n");
    let wrapped = with_links(wrapped, &[Path::new("bin")]);
    run(&wrapped, "ansible-vault --version").succeeds().says("ansible-vault [core 2.18.9]\n");
}

#[test]
fn a_setting_chooses_what_ansible_version_reports() {
    let project = Project::local(
        "- {hosts: all, gather_facts: false, tasks: [debug: {msg: '{{ ansible_version.full }} {{ ansible_version.minor + 1 }}'}]}",
    );
    project.play(&[]).succeeds().says("2.18.9 19");
    project.write("ansible.cfg", "[refit]\nansible_version = latest\n");
    project.play(&[]).exits(1).says("must be a version of ansible-core").says("ansible.cfg:2");
    project.env("REFIT_ANSIBLE_VERSION", "2.20").play(&[]).succeeds().says("2.20.0 21");
}

#[test]
fn a_syntax_check_through_the_link_gives_the_origin_of_its_first_error() {
    let project =
        with_links(Project::local("- hosts: all\n  tasks:\n    - name: a\n      debgu:\n"), &[]);
    run(&project, "ansible-playbook --syntax-check -vv play.yml").exits(4).says(&format!(
        "[ERROR]: couldn't resolve module/action 'debgu'\nOrigin: {}:3:7\n",
        project.path("play.yml").display()
    ));
    project.play(&["--syntax-check"]).exits(4).never_says("Origin");
}

/// Molecule sets both.
#[test]
fn settings_move_failures_and_verbose_lines_to_standard_error() {
    let project = Project::local(
        "- {hosts: all, gather_facts: false, tasks: [command: ls /nowhere]}",
    )
    .file("ansible.cfg", "[defaults]\ndisplay_failed_stderr = yes\nverbose_to_stderr = yes\n");
    let output = project.play(&["-vvv"]);
    output.exits(2).never_says("does not honour");
    assert!(output.stderr.contains("fatal: [node]") && output.stdout.contains("TASK [command]"));
    assert!(output.stderr.contains("<node> EXEC") && !output.stdout.contains("<node> EXEC"));
}
