//! refit, installed far from its checkout. Each test makes a release build.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::images::site::{Ending, Site};
use crate::support::project::Output;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// Runs a script in `folder`, where `$0` is the checkout.
///
/// It builds apart from `target/release`, where a build of the last commit would pass for one of
/// the working tree.
fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("bash")
        .args(["-euo", "pipefail", "-c", script, CHECKOUT])
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("installing"))
        .output()
        .unwrap();
    Output::from(output).succeeds().stdout.clone()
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
#[ignore = "makes a release build: scripts/test --full runs it"]
fn the_tarball_and_the_deb_hold_a_working_refit_with_man_pages_and_completions() {
    let folder = TempDir::new().unwrap();
    let installed = shell(
        folder.path(),
        r#""$0/scripts/package" . >&2
           mkdir unpacked; tar -C unpacked --strip-components 1 -xf refit-*.tar.gz
           "$0/tests/lab/throwaway" sh -ec 'dpkg --install refit_*.deb >&2; cp /usr/bin/refit installed
               refit --version; zcat /usr/share/man/man1/refit-run.1.gz; dpkg --listfiles refit'"#,
    );
    let parts = [env!("CARGO_PKG_VERSION"), r"\-\-start\-at\-task", "completions/refit", "_refit"];
    for part in parts {
        assert!(installed.contains(part), "{part} is not in:\n{installed}");
    }
    assert!(folder.path().join("unpacked/share/man/man1/refit.1.gz").is_file());
    assert!(folder.path().join("unpacked/libexec/refit/ansible-galaxy").is_file());
    assert_mirrors_images(folder.path().join("unpacked/bin/refit"));
    assert_mirrors_images(folder.path().join("installed"));
}
