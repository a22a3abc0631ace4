//! Reads a run's specification from its journal.
//!
//! An error says no more than its kind, because a parser's message could quote a secret.

use std::fmt::Display;
use std::iter;

use clap::Parser;
use refit_record::journal::{CommandLine, StoredRequest};
use refit_value::source::Diagnostic;

use crate::cli::{Cli, Command};
use crate::plan;
use crate::spec::{Job, RunSpec};

pub fn read(request: StoredRequest) -> Result<RunSpec, Diagnostic> {
    match request {
        StoredRequest::Spec(json) => serde_json::from_str(&json)
            .map_err(|_| unusable("another version of refit stored them")),
        StoredRequest::CommandLine(line) => migrate(line),
    }
}

/// Earlier versions of refit stored the command line instead. It is parsed once, since the resumed
/// run stores the result as its specification.
fn migrate(line: CommandLine) -> Result<RunSpec, Diagnostic> {
    let CommandLine { arguments, directory, environment, .. } = line;
    let cli = Cli::try_parse_from(iter::once("refit".into()).chain(arguments));
    let (job, flags) = match cli.map_err(|error| unusable(error.kind()))?.command {
        Command::Run { args, flags } => (Job::Run(args), flags),
        Command::Exec { args, flags } => (Job::Exec(args), flags),
        Command::Plan(plan::Command::Apply { args, flags }) => (Job::PlanApply(args), *flags),
        _ => return Err(unusable("their command runs no plays")),
    };
    Ok(RunSpec { job, flags, directory, environment })
}

fn unusable(reason: impl Display) -> Diagnostic {
    Diagnostic::invalid(format!("this refit cannot use the run's flags: {reason}"))
}
