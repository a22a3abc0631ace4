//! Finds the Python that runs the ansible-core on `PATH`.

use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

/// refit itself may be linked under the first name, and never under the second.
const PROGRAMS: [&str; 2] = ["ansible-playbook", "ansible-config"];
/// Set for a wrapper that is asked for its version. It may wrap refit, which must not ask it again.
const ASKING: &str = "REFIT_ASKING_VERSION";

/// The start of a command line.
pub fn interpreter() -> Option<Vec<String>> {
    let path = env::var_os("PATH").filter(|_| env::var_os(ASKING).is_none())?;
    env::split_paths(&path)
        .flat_map(|folder| PROGRAMS.map(|name| folder.join(name)))
        .find_map(|program| interpreter_of(&program))
}

fn interpreter_of(program: &Path) -> Option<Vec<String>> {
    let mut line = String::new();
    BufReader::new(File::open(program).ok()?.take(1024)).read_line(&mut line).ok()?;
    let words = line.strip_prefix("#!")?;
    if words.contains("python") {
        return Some(words.split_whitespace().map(str::to_owned).collect());
    }
    // A wrapper, as pyenv makes. It reports `python version = 3.12.3 (...) (/usr/bin/python3)`.
    let output = Command::new(program)
        .arg("--version")
        .env(ASKING, "1")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let report = String::from_utf8_lossy(&output.stdout);
    let line = report.lines().find(|line| line.trim_start().starts_with("python version"))?;
    Some(vec![line.rsplit_once(" (")?.1.strip_suffix(')')?.to_owned()])
}
