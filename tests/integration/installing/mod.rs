//! refit, installed far from its checkout.

mod packages;
mod requirements;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::images::site::{Ending, Site};
use crate::support::ansible::Core;
use crate::support::links::{self, with_links};
use crate::support::project::{Output, files_below};
use crate::support::{Project, cache};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// Runs a script in `folder`, where `$0` is the checkout.
///
/// It builds apart from `target/release`, where a build of the last commit would pass for one of
/// the working tree.
fn shell(folder: &Path, script: &str) {
    let mut bash = Command::new("bash");
    // Cargo describes this crate to its tests, and ring builds again whenever that differs.
    for (name, _) in std::env::vars() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|it| name.starts_with(it)) {
            bash.env_remove(name);
        }
    }
    let output = bash
        .args(["-euo", "pipefail", "-c", script, CHECKOUT])
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("installing"))
        .output()
        .unwrap();
    Output::from(output).succeeds();
}

/// Mirrors a release's images, with the checkout and Cargo's copy of it out of sight.
fn assert_mirrors_images(refit: PathBuf) {
    let mut site = Site::new();
    let cargo = std::env::var("CARGO_HOME").unwrap_or_else(|_| format!("{}/.cargo", env!("HOME")));
    let hide =
        format!(r#"for folder in "{CHECKOUT}" "{cargo}"; do mount -t tmpfs tmpfs "$folder"; done"#);
    site.write(
        "refit",
        format!(
            "#!/bin/sh\nexec unshare --mount sh -ec '{hide}; exec \"$@\"' - {} \"$@\"",
            refit.display()
        ),
    );
    site.project.binary = site.path("refit");
    site.run(&["push_k8s_images", "-v"]).changes().says("using the agent");
    site.assert_release_mirrored();
}

#[test]
#[ignore = "makes a release build: scripts/test --full runs it"]
fn cargo_installs_from_a_git_url() {
    let folder = TempDir::new().unwrap();
    shell(folder.path(), r#"cargo install --quiet --locked --git "file://$0" refit --root ."#);
    assert_mirrors_images(folder.path().join("bin/refit"));
}

#[test]
fn the_ansible_core_of_refits_own_virtual_environment_comes_before_that_on_path() {
    // A hard link, because refit looks beside its real file.
    let environment = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let bin = environment.path().join("bin");
    fs::create_dir(&bin).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_refit"), bin.join("refit")).unwrap();
    for program in ["ansible-config", "ansible-galaxy", "ansible-playbook"] {
        symlink(Core::Oldest.bin().join(program), bin.join(program)).unwrap();
    }
    let mut project = Project::new();
    project.binary = bin.join("refit");
    let project = with_links(project, &[&Core::Usual.bin()]);
    let assert_uses = |core: Core| {
        let python = core.bin().join("python").display().to_string();
        links::run(&project, "ansible-playbook --version").succeeds().says(&python);
    };

    assert_uses(Core::Usual);
    fs::write(environment.path().join("pyvenv.cfg"), "").unwrap();
    assert_uses(Core::Oldest);
}

#[test]
fn the_workflows_pass_actionlint() {
    let workflows = files_below(&Path::new(CHECKOUT).join(".github/workflows"));
    let lint = Command::new(cache().join("actionlint")).args(workflows).output();
    Output::from(lint.expect("actionlint, from scripts/setup")).succeeds();
}
