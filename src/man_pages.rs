//! `refit man-pages`, for those who package refit.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use refit_value::source::Diagnostic;

use super::cli::Cli;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that gets one page a command
    folder: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .map_err(|error| {
                Diagnostic::invalid(format!("cannot write to {}: {error}", self.folder.display()))
            })?;
        Ok(ExitCode::SUCCESS)
    }
}
