//! arm64 nodes, as far as the agent goes: it runs under qemu, and the node's other programs stay as they are.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::project::Output;
use super::sshd::Sshd;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Arm64 {
    folder: TempDir,
}

impl Arm64 {
    pub fn emulate() -> Self {
        let has_qemu = Path::new("/usr/bin/qemu-aarch64").exists();
        assert!(has_qemu, "this test needs qemu-user: run scripts/setup --full");
        let emulation = Self { folder: TempDir::with_prefix_in("refit-arm64-", "/tmp").unwrap() };
        let starts = emulation.folder.path().join("starts");
        fs::write(&starts, "").unwrap();
        fs::set_permissions(&starts, Permissions::from_mode(0o666)).unwrap();
        fs::set_permissions(&emulation.folder, Permissions::from_mode(0o755)).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", &format!(r#"-DSTARTS="{}""#, starts.display())]);
        cc.arg(format!("{CHECKOUT}/tests/integration/support/arm64.c"));
        Output::from(cc.arg("-o").arg(emulation.library()).output().unwrap()).succeeds();
        emulation
    }

    /// For `LD_PRELOAD`.
    pub fn library(&self) -> PathBuf {
        self.folder.path().join("arm64.so")
    }

    pub fn convert(&self, node: &Sshd) {
        node.exec(&format!("echo {} >/etc/ld.so.preload", self.library().display()));
    }

    /// How many arm64 programs have been started.
    pub fn starts(&self) -> u64 {
        self.folder.path().join("starts").metadata().unwrap().len()
    }
}

/// Builds the agent as the packages have it, and gives a folder for `REFIT_AGENT_DIR`.
pub fn agent_dir() -> String {
    let target = concat!(env!("CARGO_TARGET_TMPDIR"), "/installing");
    let folder = format!("{target}/agents");
    let mut build = Command::new(format!("{CHECKOUT}/scripts/cross-agent"));
    Output::from(build.arg(&folder).env("CARGO_TARGET_DIR", target).output().unwrap()).succeeds();
    folder
}
