//! What one life of a run leaves to the next, and takes from the one before.

use std::{env, fmt};

use parking_lot::Mutex;
use refit_engine::{Choices, Ending, Past, Record, Replay, Run};
use refit_event::{Event, Sink};
use refit_playbook::PlaybookEntry;
use refit_record::journal::Invocation;
use refit_record::{Recorder, Reopened, RunFolder, state_dir};
use refit_value::source::Diagnostic;

use crate::{arguments, plain};

/// A run that is locked and read, and waits for its playbooks to be loaded.
pub struct Resumption {
    pub id: String,
    earlier: Mutex<Option<(Reopened, Past)>>,
    choices: Choices,
    invocation: Invocation,
}

impl Resumption {
    pub fn new(reopened: Reopened, past: Past, choices: Choices, invocation: Invocation) -> Self {
        let id = reopened.run.id.clone();
        Self { id, earlier: Mutex::new(Some((reopened, past))), choices, invocation }
    }
}

impl fmt::Debug for Resumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resumption").field("id", &self.id).finish_non_exhaustive()
    }
}

/// How to resume a run.
#[derive(Clone)]
pub struct Advice {
    /// The run, as `refit resume` finds it.
    name: String,
    restarts: bool,
}

impl Advice {
    pub fn give(&self, run: &Run, exit_code: u8) {
        let name = &self.name;
        plain::note(&match () {
            () if Ending::is_complete(exit_code) => return,
            () if self.restarts => format!("To do what is left: refit resume {name}"),
            () if run.holds_state() => format!("To run it again: refit resume {name} --from-start"),
            () => format!("To go on from here: refit resume {name}"),
        });
    }
}

/// Opens the run's folder, or opens it again. A run that only serves another command gets no advice.
pub fn begin(
    run: &Run,
    recorder: &Recorder,
    resumption: Option<&Resumption>,
    names: &[String],
    playbooks: &[Vec<PlaybookEntry>],
) -> Result<(Record, Option<Advice>), Diagnostic> {
    let started = Event::RunStarted { playbooks: names, check: run.settings.check };
    let earlier = resumption.and_then(|it| Some((it, it.earlier.lock().take()?)));
    let (folder, replay, invocation) = if let Some((resumption, (reopened, mut past))) = earlier {
        past.last_number = past.last_number.max(reopened.last_task_number());
        let (has_started, restored) = (reopened.has_started(), past.finished_tasks());
        let folder = recorder.reopen_folder(reopened)?;
        if !has_started {
            recorder.emit(started);
        }
        recorder.emit(Event::RunResumed { restored });
        let replay = Replay::resume(folder.journal.clone(), past, resumption.choices.clone())?;
        (folder, replay, resumption.invocation.clone())
    } else {
        let folder = recorder.open_folder()?;
        recorder.emit(started);
        let plays: Vec<_> = playbooks.iter().flat_map(|entries| PlaybookEntry::plays(entries)).collect();
        let is_bundled = plays.iter().all(|play| run.settings.is_bundled(&play.dir));
        let replay = Replay::new(folder.journal.clone());
        (folder, replay, invocation(is_bundled))
    };
    let is_resumable = invocation.arguments.first().is_some_and(|command| command != "init");
    let advice = Advice { name: name_of(&folder), restarts: invocation.restarts };
    if is_resumable {
        let kept = folder.journal.keep_invocation(invocation);
        kept.map_err(|error| {
            Diagnostic::invalid(format!("cannot write the run's journal: {error}"))
        })?;
    }
    Ok((Record { run_id: folder.id, replay }, is_resumable.then_some(advice)))
}

/// How this process was started. Passwords are left out, and have to be given again.
pub fn invocation(restarts: bool) -> Invocation {
    let is_password = |name: &str| name.ends_with("_PASSWORD") || name.ends_with("_PASS");
    let is_setting =
        |name: &str| name.starts_with("ANSIBLE_") && (name.contains("_ASK_") || !is_password(name));
    let environment = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_setting));
    Invocation {
        arguments: arguments().into_iter().skip(1).collect(),
        directory: env::current_dir().unwrap_or_default().into(),
        environment: environment.collect(),
        restarts,
    }
}

fn name_of(folder: &RunFolder) -> String {
    if state_dir().is_ok_and(|state| folder.path.starts_with(state)) {
        return folder.id.clone();
    }
    refit_host::quote(&folder.path.to_string_lossy())
}
