//! Finds the Python that runs ansible-core.

use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// refit itself may be linked under the first name, and never under the second.
const PROGRAMS: [&str; 2] = ["ansible-playbook", "ansible-config"];
/// Set for a wrapper that is asked for its version. It may wrap refit, which must not ask it again.
const ASKING: &str = "REFIT_ASKING_VERSION";

/// Where to look for ansible-core's programs and their Python, in order.
pub fn program_folders() -> Vec<PathBuf> {
    let path = env::var_os("PATH");
    own_environment().into_iter().chain(path.iter().flat_map(env::split_paths)).collect()
}

/// The `bin` of a virtual environment that holds both refit and ansible-core. pipx leaves it off `PATH`.
fn own_environment() -> Option<PathBuf> {
    let bin = env::current_exe().ok()?.parent()?.to_owned();
    (bin.with_file_name("pyvenv.cfg").exists() && bin.join("ansible-config").exists())
        .then_some(bin)
}

/// The start of a command line.
pub fn interpreter() -> Option<Vec<String>> {
    if env::var_os(ASKING).is_some() {
        return None;
    }
    program_folders()
        .iter()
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
