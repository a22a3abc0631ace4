//! The file modules against a sample of the generated cases in `tests/conformance/matrix`.

use std::process::Command;

use super::folder;
use crate::support::project::Output;

fn compare(no_agent: &str, more: &[&str]) {
    let matrix = folder("matrix");
    let mut command = Command::new("python3");
    command.arg("-B").arg(matrix.join("matrix.py")).arg("compare").arg(matrix.join("sample.jsonl"));
    command.args(["--refit", env!("CARGO_BIN_EXE_refit")]).args(more);
    let output = command.env("REFIT_NO_AGENT", no_agent).output().expect("python3");
    Output::from(output).succeeds().says(", 0 differ");
}

#[test]
fn the_sample_through_the_agent() {
    compare("", &[]);
}

#[test]
fn a_part_of_the_sample_through_the_shell_fallback() {
    compare("1", &["--first", "100"]);
}

#[test]
#[ignore = "starts thousands of processes: scripts/test --full runs it"]
fn the_sample_through_the_shell_fallback() {
    compare("1", &[]);
}
