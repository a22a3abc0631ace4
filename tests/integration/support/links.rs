//! refit under the names of Ansible's programs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::Project;
use super::project::Output;

const NAMES: [&str; 5] =
    ["ansible", "ansible-galaxy", "ansible-inventory", "ansible-playbook", "ansible-vault"];

/// Puts every link first on the project's `PATH`, and then these folders.
pub fn with_links(project: Project, further: &[&Path]) -> Project {
    let links = project.path(".links");
    fs::create_dir(&links).unwrap();
    for name in NAMES {
        symlink(&project.binary, links.join(name)).unwrap();
    }
    let path = std::env::join_paths([&[links.as_path()], further].concat()).unwrap();
    project.env("PATH", path.into_string().unwrap())
}

/// Runs a command line without quotes, whose program is on the project's `PATH`.
pub fn run(project: &Project, line: &str) -> Output {
    let mut words = line.split_whitespace();
    project.program(words.next().unwrap()).args(words).output().unwrap().into()
}
