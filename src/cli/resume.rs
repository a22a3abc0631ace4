//! `refit resume`.

use std::process::ExitCode;

use crate::source::Diagnostic;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        Err(Diagnostic::invalid("`refit resume` is not built"))
    }
}
