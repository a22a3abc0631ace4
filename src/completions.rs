//! `refit completions`.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use refit_value::source::Diagnostic;

use super::cli::Cli;
use super::plain;

#[derive(clap::Args)]
pub struct Args {
    /// The shell [default: that of $SHELL, or bash]
    shell: Option<Shell>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let shell = self.shell.or_else(Shell::from_env).unwrap_or(Shell::Bash);
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "refit", &mut script);
        plain::print(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
