//! Modules that change a system, each in a throwaway one. `record` took the answers from real Ansible.

pub mod facts;
mod reboot;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::Project;
use crate::support::project::Output;

pub const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/system/cases");

/// Runs its arguments in a new system, which sees the cases, refit and the `shared` folders.
pub fn throwaway(project: &Project, shared: &[&str]) -> Command {
    let binaries = Path::new(env!("CARGO_BIN_EXE_refit")).with_file_name("");
    let mut command = project.program(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/throwaway"));
    // The built system is cached in the user's own home.
    command.envs(
        ["HOME", "XDG_CACHE_HOME"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?))),
    );
    let shared = [&[CASES, binaries.to_str().unwrap()], shared].concat();
    command.env("THROWAWAY_SHARE", shared.join(":"));
    command
}

fn run(case: &str) -> Project {
    let project = Project::new();
    let mut command = throwaway(&project, &[]);
    command.args([env!("CARGO_BIN_EXE_refit"), "run", "-c", "local", "-i", "node,"]);
    command.args(["-e", "ansible_python_interpreter=/usr/bin/python3", "-e"]);
    command.arg(format!("out={}", project.path("").display())).arg(format!("{CASES}/{case}.yml"));
    Output::from(command.output().expect("the script starts")).succeeds();
    project
}

#[track_caller]
pub fn assert_same_as_ansible(case: &str, results: &str) {
    // Ansible leaves `failed` out of some skipped results.
    let parse = |text: &str| {
        serde_json::from_str::<Vec<Value>>(&text.replace(r#""failed": false, "#, ""))
            .expect("a list of results")
    };
    let expected = parse(&fs::read_to_string(format!("{CASES}/{case}.json")).expect("an answer"));
    let actual = parse(results);
    let pairs = expected.iter().zip(&actual).filter(|(expected, actual)| expected != actual);
    let wrong: Vec<_> =
        pairs.map(|(expected, actual)| format!("- {expected}\n+ {actual}")).collect();
    assert!(wrong.is_empty(), "- Ansible, + refit\n{}", wrong.join("\n"));
    assert_eq!(expected.len(), actual.len());
}

macro_rules! cases {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let case = stringify!($name);
            assert_same_as_ansible(case, &run(case).read("results.json"));
        }
    )*};
}

cases!(accounts apt facts kernel modprobe network rpm services);

#[test]
fn a_held_package_lock_is_waited_for_and_its_holder_named() {
    run("locks");
}

#[test]
fn several_names_of_a_machine_keep_each_others_edits() {
    run("races");
}
