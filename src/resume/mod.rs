//! `refit resume`.

mod command_line;
mod handover;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, ExitCode};
use std::sync::Arc;
use std::{env, iter};

use clap::Parser;
use command_line::Overrides;
pub use handover::{Advice, Resumption, begin};
use refit_engine::{Assumption, Blocks, Choices, Edited, Ending, Past};
use refit_record::history::PastRun;
use refit_record::journal::Invocation;
use refit_record::{Reopened, state_dir};
use refit_value::source::Diagnostic;

use super::{Cli, Command, plain};

#[derive(clap::Args)]
#[command(after_help = "The run keeps its flags. One that is given here replaces the old one, \
                        except that --extra-vars adds to them.")]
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
    overrides: Overrides,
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
        let (reopened, earlier, notes) = Reopened::read(run, events, &state)?;
        let is_unset = |(name, _): &&(OsString, OsString)| env::var_os(name).is_none();
        if earlier.environment.iter().any(|setting| is_unset(&setting)) {
            let mut again = itself(env::args_os().skip(1))?;
            return Err(switch_to(
                again.envs(earlier.environment.iter().filter(is_unset).cloned()),
            ));
        }
        enter(Path::new(&earlier.directory));
        let arguments = self.overrides.apply(&earlier.arguments)?;
        if self.from_start || earlier.restarts {
            if !self.from_start {
                plain::note(&format!(
                    "The playbook of run {id} finds out for itself what is left to do, so it runs again as a new run."
                ));
            }
            return Err(switch_to(&mut itself(arguments)?));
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
        let invocation = Invocation { arguments: arguments.clone(), ..handover::invocation(false) };
        play(arguments, Arc::new(Resumption::new(reopened, past, choices, invocation)))
    }
}

fn play(arguments: Vec<OsString>, resumption: Arc<Resumption>) -> Result<ExitCode, Diagnostic> {
    let cli = Cli::try_parse_from(iter::once("refit".into()).chain(arguments));
    let mut command = cli.map_err(command_line::unusable)?.command;
    let flags = match &mut command {
        Command::Run(args) => &mut args.launch,
        Command::Exec(args) => &mut args.launch,
        _ => return Err(Diagnostic::invalid("this run can only be resumed with --from-start")),
    };
    flags.resumption = Some(resumption);
    command.run()
}

/// A CI job may have its checkout in another place than the job before it.
fn enter(directory: &Path) {
    if let Err(error) = env::set_current_dir(directory) {
        let directory = directory.display();
        plain::note(&format!("warning: the run goes on here, and not in {directory}: {error}"));
    }
}

fn itself(arguments: impl IntoIterator<Item = OsString>) -> Result<process::Command, Diagnostic> {
    let program = env::current_exe()
        .map_err(|error| Diagnostic::invalid(format!("cannot find refit's own file: {error}")))?;
    let mut command = process::Command::new(program);
    command.arg0("refit").args(arguments);
    Ok(command)
}

/// Replaces this process, and so returns only if that fails.
fn switch_to(command: &mut process::Command) -> Diagnostic {
    Diagnostic::invalid(format!("cannot start refit again: {}", command.exec()))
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
