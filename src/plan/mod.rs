//! `refit plan`.

mod apply;
mod status;

use std::process::ExitCode;

use refit_value::source::Diagnostic;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run Plans on the nodes that they select and have not run on yet
    Apply(Box<apply::Args>),
    /// Show where each node stands with each Plan
    Status(Box<status::Args>),
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        match self.command {
            Command::Apply(args) => args.run(),
            Command::Status(args) => args.run(),
        }
    }
}
