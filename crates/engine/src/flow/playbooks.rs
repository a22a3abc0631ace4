//! A whole run: its playbooks, and how it ends.

use std::sync::Arc;

use refit_config::schedule::Postponement;
use refit_event::cue::Cue;
use refit_event::{Event, Tally};
use refit_module::{Invocation, RunEnd};
use refit_playbook::{Condition, Keywords, PlaybookEntry};
use refit_value::source::Diagnostic;

use super::context::FlowContext;
use super::halt::{Flow, Halt};
use super::{outline, plays};
use crate::ending::Ending;
use crate::resume::Journal;
use crate::run::Run;
use crate::step::job;
use crate::variables::{Resolver, Scope};

/// A `repeat_while` that needs more passes than this is taken for a mistake.
const MAX_PASSES: usize = 1000;

/// The run's id and command, and the journal that its results go to.
pub struct RunRecord {
    pub run_id: String,
    pub invocation: Invocation,
    pub journal: Journal,
}

/// Runs the playbooks in turn, until one leaves a host failed.
pub fn play(run: &Arc<Run>, playbooks: &[Vec<PlaybookEntry>], record: RunRecord) -> Ending {
    let id = run.id.get_or_init(|| record.run_id);
    let _span = tracing::info_span!(target: "refit::engine", "run", name = %id).entered();
    let invocation = run.module_state.states.invocation.get_or_init(|| record.invocation);
    let context = FlowContext::new(run, record.journal);
    let mut halt = None;
    for (index, entries) in playbooks.iter().enumerate() {
        if run.sink().has_callbacks() {
            let plays = PlaybookEntry::plays(entries).into_iter();
            let plays =
                plays.map(|play| (play.label(), outline::of_play_with_tasks(play))).collect();
            run.sink().cue(Cue::PlaybookStarted { index, plays });
        }
        halt = run_entries(&context, entries).err();
        if halt.is_some() || run.hosts.all().iter().any(|host| host.is_lost()) {
            break;
        }
    }
    job::await_all(run);
    let ending = ending(&context, halt.as_ref());
    let is_complete = Ending::is_complete(ending.exit_code);
    if is_complete {
        context.journal.warnings().into_iter().for_each(|warning| run.warn(warning));
    }
    let hosts = run.hosts.all();
    let mut failures: Vec<_> =
        hosts.iter().flat_map(|host| host.progress.lock().failures.clone()).collect();
    failures.sort_by(|a, b| (a.task_number, &a.host).cmp(&(b.task_number, &b.host)));
    let end = RunEnd {
        exit_code: ending.exit_code,
        check: run.settings.check,
        failures: &failures,
        error: if let Some(Halt::Error(error)) = &halt { Some(error) } else { None },
        is_interrupted: run.interrupt.is_requested(),
        postponement: context.timetable.stopped(),
        invocation,
    };
    run.module_state.states.finish(&end, run.sink());
    context.journal.finish(is_complete);
    run.connections.close();
    ending
}

fn run_entries(context: &FlowContext, entries: &[PlaybookEntry]) -> Flow {
    entries.iter().try_for_each(|entry| match entry {
        PlaybookEntry::Play(play) => plays::run(context, play).map_err(|halt| match halt {
            Halt::Error(error) => Halt::Error(error.at(&play.position)),
            other => other,
        }),
        PlaybookEntry::Repeat { conditions, entries } => repeat(context, conditions, entries),
    })
}

/// `repeat_while`, which sees the variables of `localhost`.
fn repeat(context: &FlowContext, conditions: &[Condition], entries: &[PlaybookEntry]) -> Flow {
    let run = &context.run;
    for _ in 0..MAX_PASSES {
        let scope = Scope::new(run, None, None, Some(&run.host("localhost")))?;
        if !Resolver::new(&scope, &Keywords::default()).all_hold(conditions)? {
            return Ok(());
        }
        drop(scope);
        run_entries(context, entries)?;
    }
    let endless =
        Diagnostic::invalid(format!("`repeat_while` still holds after {MAX_PASSES} passes"));
    Err(conditions.iter().fold(endless, |error, condition| error.at(&condition.position)).into())
}

fn ending(context: &FlowContext, halt: Option<&Halt>) -> Ending {
    let (run, hosts) = (&context.run, context.run.hosts.all());
    let lost: Vec<_> = hosts.iter().filter(|host| host.is_lost()).collect();
    let mut recap: Vec<_> = hosts.iter().map(|host| (host.name.clone(), host.tally())).collect();
    recap.retain(|(_, tally)| *tally != Tally::default());
    recap.sort_by(|(left, _), (right, _)| left.cmp(right));
    let exit_code = match halt {
        Some(Halt::Error(error)) => {
            run.sink().emit(Event::Diagnostic(error));
            Ending::exit_code_for(error)
        }
        _ if run.interrupt.is_requested() => Ending::INTERRUPTED,
        Some(Halt::TooManyFailed) => Ending::HOSTS_FAILED,
        _ if lost.iter().any(|host| host.is_unreachable()) => Ending::HOSTS_UNREACHABLE,
        _ if !lost.is_empty() => Ending::HOSTS_FAILED,
        _ => match context.timetable.stopped() {
            Some(Postponement::Window(_)) => Ending::OUTSIDE_WINDOW,
            Some(Postponement::Deadline(_)) => Ending::PAST_DEADLINE,
            Some(Postponement::Gate(_)) => Ending::HELD,
            None => 0,
        },
    };
    if let Some(name) =
        run.settings.start_at_task.as_ref().filter(|_| context.selector.is_seeking_start())
    {
        run.warn(Diagnostic::warning(format!("--start-at-task: no task is named \"{name}\"")));
    }
    Ending {
        recap: (!matches!(halt, Some(Halt::Error(_)))).then_some(recap),
        lost: lost.iter().map(|host| host.name.clone()).collect(),
        stats: context.stats.to_map(),
        exit_code,
    }
}
