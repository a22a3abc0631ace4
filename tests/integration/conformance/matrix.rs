//! The file modules against a sample of the generated cases in `tests/conformance/matrix`.

use std::ffi::OsStr;
use std::process::Command;

use super::folder;
use crate::support::Project;
use crate::support::arm64::{self, Arm64};
use crate::support::project::Output;

const REFIT: &str = env!("CARGO_BIN_EXE_refit");

fn compare(refit: impl AsRef<OsStr>, no_agent: &str, more: &[&str]) {
    let matrix = folder("matrix");
    let mut command = Command::new("python3");
    command.arg("-B").arg(matrix.join("matrix.py")).arg("compare").arg(matrix.join("sample.jsonl"));
    command.arg("--refit").arg(refit).args(more);
    let output = command.env("REFIT_NO_AGENT", no_agent).output().expect("python3");
    Output::from(output).succeeds().says(", 0 differ");
}

#[test]
fn the_sample_through_the_agent() {
    compare(REFIT, "", &[]);
}

#[test]
fn a_part_of_the_sample_through_the_shell_fallback() {
    compare(REFIT, "1", &["--first", "100"]);
}

#[test]
#[ignore = "starts thousands of processes: scripts/test --full runs it"]
fn the_sample_through_the_shell_fallback() {
    compare(REFIT, "1", &[]);
}

#[test]
#[ignore = "builds and emulates another agent: scripts/test --full runs it"]
fn the_sample_through_the_arm64_agent() {
    let (emulation, agents) = (Arm64::emulate(), arm64::agent_dir());
    let library = emulation.library();
    let variables = format!("LD_PRELOAD='{}' REFIT_AGENT_DIR='{agents}'", library.display());
    let project =
        Project::new().script("refit", &format!("#!/bin/sh\n{variables} exec '{REFIT}' \"$@\""));
    compare(project.path("refit"), "", &[]);
    assert!(emulation.starts() > 0);
}
