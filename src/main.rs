//! The `refit` command. `cli` parses the arguments, and [`run`] hands them to the command's file.
//!
//! A command that runs plays takes these steps:
//!
//! 1. Its arguments become a [`RunSpec`]. `refit resume` reads one from an earlier run's journal.
//! 2. A `launch::Launcher` starts the recorder, which masks all output from then on, and loads the
//!    inventory and the variables.
//! 3. The command (`run`, `exec` or `plan::apply`) loads its playbooks.
//! 4. `launch::Launch::play` takes `--lock`, opens the run folder, stores the specification, and
//!    has the engine run the plays.
//! 5. `pipeline` writes the reports that were asked for, and settles the exit code.

mod bundled;
mod check;
mod cli;
mod cluster;
mod completions;
mod doc;
mod exec;
mod flags;
mod init;
mod inventory;
mod invocation;
mod launch;
mod links;
mod listing;
mod logs;
mod man_pages;
mod pipeline;
mod plain;
mod plan;
mod report;
mod resume;
mod roles;
mod run;
mod runs;
mod scan;
mod signals;
mod spec;
mod vault;

use std::process::ExitCode;

use clap::Parser;
use cli::{Cli, Command};
use links::Link;
// Nothing here names the built-in modules. They register themselves, but only if they are linked.
use refit_builtin as _;
use refit_engine::Ending;
use refit_value::source::Diagnostic;
use spec::{Job, RunSpec};

fn main() -> ExitCode {
    // ssh starts this same binary as its askpass program.
    if let Some(exit_code) = refit_host::intercept_main() {
        return exit_code;
    }
    // For a usage error, `--help` or `--version`, clap prints and exits here.
    let ending = Link::in_use().map_or_else(|| run(Cli::parse().command), |link| link.act(run));
    ending.unwrap_or_else(|error| {
        plain::note(&format!("error: {error:#}"));
        Ending::exit_code_for(&error).into()
    })
}

/// Runs one command. An error is one that has not been shown yet. A run shows its own errors,
/// masked, and returns their exit code.
fn run(command: Command) -> Result<ExitCode, Diagnostic> {
    refit_record::trace::start()?;
    match command {
        Command::Run { args, mut flags } => {
            flags.site.variables.extra_vars.splice(..0, args.inherited_variables()?);
            RunSpec::new(Job::Run(args), flags).start()
        }
        Command::Exec { args, flags } => RunSpec::new(Job::Exec(args), flags).start(),
        Command::Plan(plan::Command::Apply { args, flags }) => {
            RunSpec::new(Job::PlanApply(args), *flags).start()
        }
        Command::Resume(args) => args.run(),

        Command::Check(args) => args.run(),
        Command::Inventory(args) => args.run(),
        Command::Vault(args) => args.run(),
        Command::Runs(args) => args.run(),
        Command::Logs(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::Scan(args) => args.run(),
        Command::Plan(plan::Command::Status(args)) => args.run(),
        Command::Cluster(command) => command.run(),
        Command::Roles(args) => args.run(),
        Command::Doc(args) => args.run(),
        Command::Init(args) => args.run(),
        Command::Completions(args) => args.run(),
        Command::ManPages(args) => args.run(),
    }
}
