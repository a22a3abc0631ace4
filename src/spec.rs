//! The specification of a run: all that `refit resume` needs to start it again.
//!
//! It is stored as JSON in the run's journal, and nowhere else, because flags may hold secrets. The
//! names of its fields, and of the flags' fields, are therefore a stored format. A new field is
//! fine, since one that is missing takes its default. A renamed one needs `#[serde(alias)]`, since
//! one that is unknown is refused rather than ignored.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use refit_module::Invocation;
use refit_value::source::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::flags::LaunchFlags;
use crate::launch::{Launcher, Resumption};
use crate::{exec, invocation, plan, run};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunSpec {
    pub job: Job,
    /// The inventory, variables, limit, connection flags and the like.
    pub flags: LaunchFlags,
    /// The working folder, which relative paths start from.
    pub directory: OsString,
    /// The `ANSIBLE_*` variables, without passwords.
    pub environment: Vec<(OsString, OsString)>,
}

/// What is run, with the flags that only its command has.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Run(run::Args),
    Exec(exec::Args),
    PlanApply(plan::apply::Args),
}

impl RunSpec {
    /// A run in this process's working folder and environment.
    pub fn new(job: Job, flags: LaunchFlags) -> Self {
        let directory = env::current_dir().unwrap_or_default().into();
        let environment = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_stored));
        Self { job, flags, directory, environment: environment.collect() }
    }

    /// Runs it from the start, as a new run.
    pub fn start(self) -> Result<ExitCode, Diagnostic> {
        let invocation = self.invocation();
        self.launch(invocation, None)
    }

    /// Goes on with an earlier run in that run's folder, or without one starts anew. `typed_in` is
    /// the folder of the user's shell.
    pub fn resume(
        self,
        earlier: Option<Resumption>,
        typed_in: &Path,
    ) -> Result<ExitCode, Diagnostic> {
        let mut invocation = self.invocation();
        invocation::set_shell_folder(&mut invocation, typed_in);
        self.launch(invocation, earlier)
    }

    pub fn invocation(&self) -> Invocation {
        let mut invocation = invocation::of_launch(&self.flags);
        let text = |text: &OsString| text.to_string_lossy().into_owned();
        invocation.directory = text(&self.directory);
        invocation.environment =
            self.environment.iter().map(|(name, value)| (text(name), text(value))).collect();
        match &self.job {
            Job::Run(args) => args.describe(&mut invocation),
            Job::PlanApply(args) => args.describe(&mut invocation),
            Job::Exec(args) => args.describe(&mut invocation),
        }
        invocation
    }

    fn launch(
        self,
        invocation: Invocation,
        resumption: Option<Resumption>,
    ) -> Result<ExitCode, Diagnostic> {
        let json = serde_json::to_string(&self).map_err(|error| {
            Diagnostic::invalid(format!("cannot store the run's flags: {error}"))
        })?;
        let mut launcher =
            Launcher { spec: Some(json), invocation, resumption, ..Launcher::new(self.flags) };
        // Only now, so that the variable is not stored, and a resumed run reads its own.
        launcher.flags.pipeline.read_environment();
        match self.job {
            Job::Run(args) => args.run(launcher),
            Job::Exec(args) => args.run(launcher),
            Job::PlanApply(args) => args.run(launcher),
        }
    }
}

/// A password has to be given again. `ANSIBLE_ASK_PASS` and its like are switches, not passwords.
fn is_stored(variable: &str) -> bool {
    let is_password = variable.ends_with("_PASSWORD") || variable.ends_with("_PASS");
    variable.starts_with("ANSIBLE_") && (variable.contains("_ASK_") || !is_password)
}
