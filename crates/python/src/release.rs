//! Which ansible-core is installed, without the time that it takes to start it.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::installation;

/// `-c` puts the current folder first on the path, where a project's files could hide Python's.
const REPORT: &str = r"
import sys
sys.path[:] = filter(None, sys.path)
import json, os, ansible.release as release
print(json.dumps(dict(
    version=release.__version__, folder=os.path.dirname(release.__file__), import_path=sys.path,
    python=sys.executable, python_version=' '.join(sys.version.split()))))
";

#[derive(Deserialize)]
pub struct Release {
    pub version: String,
    /// That of the package `ansible`.
    pub folder: PathBuf,
    pub import_path: Vec<PathBuf>,
    pub python: PathBuf,
    pub python_version: String,
}

impl Release {
    /// That of the ansible-core on `PATH`.
    pub fn installed() -> Option<Self> {
        let interpreter = installation::interpreter()?;
        let (program, arguments) = interpreter.split_first()?;
        let mut python = Command::new(program);
        python.args(arguments).args(["-c", REPORT]).stdin(Stdio::null());
        serde_json::from_slice(&python.output().ok()?.stdout).ok()
    }

    pub fn is_before(&self, minor: u32) -> bool {
        let own = self.version.strip_prefix("2.").and_then(|rest| rest.split('.').next());
        own.and_then(|own| own.parse::<u32>().ok()).is_some_and(|own| own < minor)
    }
}
