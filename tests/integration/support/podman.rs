//! A real podman in namespaces of its own, with no network. Its one image, `box`, has only BusyBox,
//! su and the accounts `root` and `app`.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::Project;
use super::project::Output;

pub struct Podman {
    namespaces: Child,
    _folder: TempDir,
}

impl Podman {
    pub fn start() -> Self {
        let folder = tempfile::Builder::new().prefix("refit-podman-").tempdir_in("/tmp").unwrap();
        let mut namespaces = Command::new("unshare")
            .args(["--mount", "--pid", "--net", "--fork", "--mount-proc"])
            .args(["sh", "-c", include_str!("podman.sh"), "podman.sh"])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let first_line = BufReader::new(namespaces.stdout.take().unwrap()).lines().next();
        assert!(first_line.is_some(), "this test needs root, podman and crun: run scripts/setup");
        Self { namespaces, _folder: folder }
    }

    /// Runs a script in the project's folder, where it sees this podman and no other engine.
    pub fn shell(&self, project: &Project, script: &str) -> Output {
        self.run(project, "sh", &["-ec", script])
    }

    pub fn refit(&self, project: &Project, arguments: &[&str]) -> Output {
        self.run(project, &project.binary, arguments)
    }

    fn run(&self, project: &Project, program: impl AsRef<OsStr>, arguments: &[&str]) -> Output {
        let mut command = project.program("nsenter");
        for (flag, name) in [("mount", "mnt"), ("pid", "pid_for_children"), ("net", "net")] {
            command.arg(format!("--{flag}=/proc/{}/ns/{name}", self.namespaces.id()));
        }
        command.args(["env", "-C"]).arg(project.path("")).arg(program).args(arguments);
        command.output().unwrap().into()
    }
}

impl Drop for Podman {
    fn drop(&mut self) {
        // Waiting closes the first process's input, and the containers end with it.
        let _ = self.namespaces.wait();
    }
}
