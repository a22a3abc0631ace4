//! `refit resume`: reads a run's specification, applies the new flags to it, and launches it again.

mod overrides;
mod stored_spec;

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use refit_engine::{Assumption, Blocks, Choices, Edited, Ending, Past};
use refit_module::Invocation;
use refit_record::history::PastRun;
use refit_record::{Reopened, state_dir};
use refit_value::source::Diagnostic;

use crate::flags::LaunchFlags;
use crate::launch::Resumption;
use crate::spec::RunSpec;
use crate::{invocation, plain};

#[derive(clap::Args)]
#[command(after_help = "The run keeps its flags. One that is given here replaces the old one, \
                        except that --extra-vars adds to them.")]
#[command(mut_arg("check", |check| check.hide(true)))]
pub struct Args {
    /// `last`, the start of a run's id, or the path of a run folder
    run: String,
    /// Whether a command or an edit that refit cannot know about `ran` or was `not-run`. May be repeated
    #[arg(long, value_name = "[HOST=]ANSWER", value_parser = parse_assumption)]
    assume: Vec<(Option<String>, Assumption)>,
    /// What becomes of a finished task that has been edited since
    #[arg(long, value_enum, value_name = "CHOICE")]
    edited: Option<Edited>,
    /// What becomes of a block whose `rescue` or `always` ran before its host failed
    #[arg(long, value_enum, value_name = "CHOICE")]
    blocks: Option<Blocks>,
    /// Run the same command again, as a new run
    #[arg(long, conflicts_with_all = ["assume", "edited", "blocks"])]
    from_start: bool,
    #[command(flatten)]
    flags: LaunchFlags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let state = state_dir()?;
        let run = PastRun::find(&state, &self.run)?;
        let id = run.id.clone();
        let events = Reopened::lock(&run)?;
        if !self.from_start && run.summary()?.exit_code.is_some_and(Ending::is_complete) {
            plain::note(&format!("Run {id} has finished, so there is nothing to resume."));
            return Ok(ExitCode::SUCCESS);
        }
        let (folder, stored, notes) = Reopened::read(run, events, &state)?;
        let earlier = stored_spec::read(stored.request)?;
        restore_environment(&earlier.environment)?;
        let typed_in = env::current_dir().unwrap_or_default();
        enter(Path::new(&earlier.directory));
        let flags = overrides::apply(earlier.flags, self.flags, &typed_in)?;
        let spec = RunSpec::new(earlier.job, flags);

        if self.from_start || stored.restarts {
            if !self.from_start {
                plain::note(&format!(
                    "The playbook of run {id} finds out for itself what is left to do, so it runs again as a new run."
                ));
            }
            // Releases the earlier run's lock, or that run would be listed as running.
            drop((folder, notes));
            return spec.resume(None, &typed_in);
        }
        let past = Past::of(notes, self.blocks)?;
        if past.held_state {
            let message = format!("run {id} held a cluster's state in memory, which is gone");
            return Err(Diagnostic::invalid(message).help(
                "resume it with --from-start: the cluster's tasks then do what is left, and your own run again",
            ));
        }
        if let Some(host) =
            self.assume.iter().filter_map(|it| it.0.as_ref()).find(|it| !past.has_host(it))
        {
            return Err(Diagnostic::invalid(format!("--assume: run {id} has no host `{host}`")));
        }
        let choices =
            Choices { assumptions: self.assume, edited: self.edited, blocks: self.blocks };
        spec.resume(Some(Resumption { folder, past, choices }), &typed_in)
    }
}

/// The `--extra-vars` of an earlier run, secrets included.
pub fn extra_vars_of(name: &str) -> Result<Vec<String>, Diagnostic> {
    let state = state_dir()?;
    let run = PastRun::find(&state, name)?;
    let events = Reopened::lock(&run)?;
    let (_, stored, _) = Reopened::read(run, events, &state)?;
    Ok(stored_spec::read(stored.request)?.flags.site.variables.extra_vars)
}

/// The command of an earlier run that worked on a cluster, secrets included. `name` is its whole id,
/// or its folder.
pub fn cluster_command_of(name: &str) -> Option<Invocation> {
    let state = state_dir().ok()?;
    let run = PastRun::find(&state, name).ok().filter(|run| name.ends_with(&run.id))?;
    let events = Reopened::lock(&run).ok()?;
    let (_, stored, notes) = Reopened::read(run, events, &state).ok()?;
    let restarts = stored.restarts;
    if !restarts && !Past::of(notes, Some(Blocks::Continue)).ok()?.held_state {
        return None;
    }
    let invocation = stored_spec::read(stored.request).ok()?.invocation();
    Some(Invocation { run: name.to_owned(), restarts, ..invocation })
}

/// Sets the stored variables that are unset now. A process cannot safely change its own
/// environment, so if there are any, this one is replaced by the same command with them.
fn restore_environment(stored: &[(OsString, OsString)]) -> Result<(), Diagnostic> {
    let unset: Vec<_> =
        stored.iter().filter(|(name, _)| env::var_os(name).is_none()).cloned().collect();
    if unset.is_empty() {
        return Ok(());
    }
    let program = env::current_exe()
        .map_err(|error| Diagnostic::invalid(format!("cannot find refit's own file: {error}")))?;
    let (name, arguments) = (invocation::program(), env::args_os().skip(1));
    let error = Command::new(program).arg0(name).args(arguments).envs(unset).exec();
    Err(Diagnostic::invalid(format!("cannot start refit again: {error}")))
}

/// Changes to the run's working folder. Failing is only a warning, because a CI job may have its
/// checkout in another place than the job before it.
fn enter(directory: &Path) {
    if let Err(error) = env::set_current_dir(directory) {
        let directory = directory.display();
        plain::note(&format!("warning: the run goes on here, and not in {directory}: {error}"));
    }
}

fn parse_assumption(text: &str) -> Result<(Option<String>, Assumption), &'static str> {
    let (host, answer) = text.rsplit_once('=').map_or((None, text), |(host, it)| (Some(host), it));
    let assumption = match answer {
        "ran" => Assumption::Ran,
        "not-run" => Assumption::NotRun,
        _ => return Err("expected ran or not-run, with or without HOST= in front"),
    };
    Ok((host.map(str::to_owned), assumption))
}
