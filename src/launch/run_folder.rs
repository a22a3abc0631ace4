//! Opens a new run's folder or reopens a resumed run's, and says at the end how to resume.

use refit_engine::{Choices, Ending, Journal, Past, Run, RunRecord};
use refit_event::{Event, Sink};
use refit_module::Invocation;
use refit_playbook::PlaybookEntry;
use refit_record::{Recorder, Reopened, RunFolder, state_dir};
use refit_value::source::Diagnostic;

use crate::plain;

/// An earlier run that is to go on: its locked folder, its results, and the user's answers.
pub struct Resumption {
    pub folder: Reopened,
    pub past: Past,
    pub choices: Choices,
}

/// Opens the folder and stores `spec` in its journal. Without one, the run cannot be resumed.
pub fn open(
    run: &Run,
    recorder: &Recorder,
    spec: Option<String>,
    invocation: Invocation,
    resumption: Option<Resumption>,
    names: &[String],
    playbooks: &[Vec<PlaybookEntry>],
) -> Result<(RunRecord, Option<ResumeHint>), Diagnostic> {
    let started = Event::RunStarted { playbooks: names, check: run.settings.check };
    let restarts = resumption.is_none() && are_all_bundled(run, playbooks);
    let (folder, journal) = if let Some(Resumption { folder, mut past, choices }) = resumption {
        past.last_number = past.last_number.max(folder.last_task_number());
        let (has_started, restored) = (folder.has_started(), past.finished_tasks());
        let folder = recorder.reopen_folder(folder)?;
        if !has_started {
            recorder.emit(started);
        }
        recorder.emit(Event::RunResumed { restored });
        let journal = Journal::resume(folder.journal.clone(), past, choices)?;
        (folder, journal)
    } else {
        let folder = recorder.open_folder()?;
        recorder.emit(started);
        let journal = Journal::new(folder.journal.clone());
        (folder, journal)
    };
    let invocation = Invocation { run: name_of(&folder), restarts, ..invocation };
    let name = refit_host::quote(&invocation.run);
    let hint = spec.is_some().then_some(ResumeHint { name, restarts });
    if let Some(spec) = spec {
        folder.journal.keep_spec(spec, restarts).map_err(|error| {
            Diagnostic::invalid(format!("cannot write the run's journal: {error}"))
        })?;
    }
    Ok((RunRecord { run_id: folder.id, invocation, journal }, hint))
}

/// Bundled playbooks look at the cluster to see what is left, so they are resumed by a new run.
fn are_all_bundled(run: &Run, playbooks: &[Vec<PlaybookEntry>]) -> bool {
    let mut plays = playbooks.iter().flat_map(|entries| PlaybookEntry::plays(entries));
    plays.all(|play| run.settings.is_bundled(&play.dir))
}

/// The run's id, or its folder if `refit resume` would not find it by the id.
fn name_of(folder: &RunFolder) -> String {
    if state_dir().is_ok_and(|state| folder.path.starts_with(state)) {
        return folder.id.clone();
    }
    folder.path.to_string_lossy().into_owned()
}

/// The last line of a run that did not finish: the command that resumes it.
#[derive(Clone)]
pub struct ResumeHint {
    name: String,
    restarts: bool,
}

impl ResumeHint {
    pub fn print(&self, run: &Run, exit_code: u8) {
        let name = &self.name;
        plain::note(&match () {
            () if Ending::is_complete(exit_code) => return,
            () if self.restarts => format!("To do what is left: refit resume {name}"),
            () if run.holds_state() => format!("To run it again: refit resume {name} --from-start"),
            () => format!("To go on from here: refit resume {name}"),
        });
    }
}
