//! Masks one event, and sends it to the run folder and the console.

use std::io::Write;

use chrono::Utc;
use parking_lot::RwLockReadGuard;
use refit_event::{Event, Finished, Status, Step, Tally, TaskInfo};
use refit_value::source::Problem;
use refit_value::{Map, Text};

use super::activity::{Activity, last_lines};
use super::discovery;
use super::event::{HostTally, Line, Outcome, Place, RecordedEvent, VERSION};
use super::faults::Faults;
use super::folder::Folder;
use super::folder::files::Kind;
use super::mask::{MASK, Masker};
use super::options::{Format, Options};
use super::recorder::Recorder;
use super::translate::{self, Detail, millis, origin, strings};

/// Holds the mask's read lock while an event is written. A new secret therefore takes effect only
/// after the write, and the scrub that it starts is sure to find what was written.
pub struct Gate<'a> {
    recorder: &'a Recorder,
    pub masker: RwLockReadGuard<'a, Masker>,
}

impl<'a> Gate<'a> {
    pub fn new(recorder: &'a Recorder) -> Self {
        Self { recorder, masker: recorder.secrets.masker() }
    }

    pub fn pass(&mut self, event: Event<'_>) {
        let mut found = match event {
            Event::Command { step, .. }
            | Event::Output { step, .. }
            | Event::Progress { step, .. }
            | Event::Status { step, .. }
            | Event::Attachment { step, .. }
                if step.no_log =>
            {
                return;
            }
            Event::Output { step, stream, bytes } => {
                self.with(step, |activity| activity.read(stream, bytes))
            }
            Event::Command { step, .. }
            | Event::Retrying { step, .. }
            | Event::ItemFinished(Finished { step, .. })
            | Event::HostFinished(Finished { step, .. }) => self.with(step, Activity::end_reading),
            _ => Vec::new(),
        };
        let detail = self.detail(&event);
        found.extend(discovery::secrets_in(&event, detail == Detail::Whole));
        if !found.is_empty() {
            let recorder = self.recorder;
            RwLockReadGuard::unlocked(&mut self.masker, || recorder.learn_discovered(found));
        }
        self.record(event, detail);
    }

    /// As much of a result as Ansible would show.
    fn detail(&self, event: &Event<'_>) -> Detail {
        let (step, went_wrong) = match event {
            Event::Retrying { step, .. } => (*step, false),
            Event::ItemFinished(it) | Event::HostFinished(it) => (it.step, it.status.went_wrong()),
            _ => return Detail::Outcome,
        };
        let Options { verbosity, ad_hoc, .. } = &self.recorder.options;
        let gathers_facts = step.task.gathers_facts;
        if step.no_log {
            Detail::Hidden
        } else if matches!(event, Event::HostFinished(it) if self.is_shown_by_items(it)) {
            Detail::Outcome
        } else if went_wrong || ad_hoc.is_some() || (*verbosity > 0 && !gathers_facts) {
            Detail::Whole
        } else {
            Detail::Outcome
        }
    }

    /// The text console does not print a loop's `results` again, so they need no masking.
    /// After a failure, a `rescue` may print those of items that were not shown.
    fn is_shown_by_items(&self, finished: &Finished<'_>) -> bool {
        self.recorder.options.format == Format::Text
            && finished.diagnostic.is_none()
            && !finished.status.went_wrong()
            && finished.status != Status::Skipped
            && self.with(finished.step, |activity| activity.items > 0)
    }

    fn record(&self, event: Event<'_>, detail: Detail) {
        match event {
            Event::RunStarted { playbooks, check } => {
                let refit = env!("CARGO_PKG_VERSION").to_owned();
                let (playbooks, slice) = (playbooks.to_vec(), self.recorder.options.slice);
                self.publish(RecordedEvent::RunStarted { refit, playbooks, check, slice });
            }
            Event::RunResumed { restored } => {
                self.publish(RecordedEvent::RunResumed {
                    refit: env!("CARGO_PKG_VERSION").into(),
                    restored,
                });
            }
            Event::PlayStarted { name, written_name, position, hosts, board } => {
                self.masker.note_name(name, written_name, 0);
                name.clone_into(&mut self.recorder.play.write());
                let (play, hosts) = (name.to_owned(), strings(hosts));
                let (board, origin) = (board.map(str::to_owned), origin(position));
                self.publish(RecordedEvent::PlayStarted { play, hosts, board, origin });
            }
            Event::TaskStarted(task) => self.start_task(task),
            Event::StepStarted { step, timeout } => {
                self.with(step, |activity| activity.begin_step(self, step, timeout));
                let timeout_ms = timeout.map(millis);
                self.publish(RecordedEvent::StepStarted { at: self.place(step), timeout_ms });
            }
            Event::Command { step, line } => {
                self.with(step, |activity| activity.begin_command(self, line));
                self.publish(RecordedEvent::Command {
                    at: self.place(step),
                    command: line.to_owned(),
                });
            }
            Event::Output { step, stream, .. } => {
                self.with(step, |activity| activity.release(self, stream));
            }
            Event::Progress { step, message } => self.progress(step, message, false),
            Event::Status { step, message: Some(message) } => self.progress(step, message, true),
            Event::Status { step, message: None } => {
                self.publish(RecordedEvent::ProgressCleared { at: self.place(step) });
            }
            Event::Board(update) => self.publish(RecordedEvent::Board(update.clone())),
            Event::Connection { host, lost } => {
                let (host, lost) = (host.to_owned(), lost.map(str::to_owned));
                self.publish(RecordedEvent::Connection { host, lost });
            }
            Event::Attachment { step, name, bytes } => self.attach(step, name, bytes),
            Event::Retrying { step, retries_left, result } => {
                self.with(step, |activity| activity.end_step(self));
                let result = translate::result(result, detail);
                self.publish(RecordedEvent::Retrying {
                    at: self.place(step),
                    retries_left,
                    result,
                });
            }
            Event::ItemFinished(finished) => self.finish_item(&finished, detail),
            Event::HostFinished(finished) => self.finish_host(&finished, detail),
            Event::Included { what, hosts, label } => {
                let item = label.map(|label| self.masker.label(label));
                self.publish(RecordedEvent::Included {
                    what: what.into(),
                    hosts: strings(hosts),
                    item,
                });
            }
            Event::PlayStopped { rule, not_attempted } => {
                let not_attempted = strings(not_attempted);
                self.publish(RecordedEvent::PlayStopped { rule: rule.to_owned(), not_attempted });
            }
            Event::Postponed { reason, not_attempted } => {
                let not_attempted = strings(not_attempted);
                self.publish(RecordedEvent::Postponed { reason: reason.to_owned(), not_attempted });
            }
            Event::Diagnostic(found) if found.problem == Problem::Warning => {
                self.publish(RecordedEvent::Warning(translate::finding(found)));
            }
            Event::Diagnostic(found) => {
                self.publish(RecordedEvent::Error(translate::finding(found)))
            }
            Event::Note { verbosity, host, message } => {
                let host = host.map(str::to_owned);
                self.publish(RecordedEvent::Note { verbosity, host, message: message.to_owned() });
            }
            Event::Conclusion(conclusion) => {
                self.publish(RecordedEvent::Conclusion(conclusion.clone()));
            }
            Event::RunFinished { recap, stats, exit_code } => {
                recap.into_iter().for_each(|recap| self.recap(recap, stats));
                let exit_code = exit_code.max(self.faults().verdict().is_err().into());
                self.publish(RecordedEvent::RunFinished { exit_code });
            }
        }
    }

    /// Keeps and shows an event. Of a result, only the outcome is kept.
    pub fn publish(&self, event: RecordedEvent) {
        let mut line = self.masked(event);
        let shown = (line.event.result_mut())
            .map(|result| std::mem::replace(result, translate::result(result, Detail::Outcome)));
        self.recorder.keep(&line);
        if let Some((result, shown)) = line.event.result_mut().zip(shown) {
            *result = shown;
        }
        self.recorder.console.lock().show(&line);
    }

    /// Shows an event without keeping it.
    pub fn show(&self, event: RecordedEvent) {
        let line = self.masked(event);
        self.recorder.console.lock().show(&line);
    }

    pub fn place(&self, step: &Step) -> Place {
        translate::place(self.play(), step, &self.masker)
    }

    pub fn folder(&self) -> Option<&'a Folder> {
        self.recorder.folder.get()
    }

    pub fn faults(&self) -> &Faults {
        &self.recorder.faults
    }

    pub fn streams(&self) -> bool {
        self.recorder.options.stream
    }

    fn play(&self) -> String {
        self.recorder.play.read().clone()
    }

    fn masked(&self, mut event: RecordedEvent) -> Line {
        event.mask(&self.masker, MASK);
        Line { version: VERSION, run: self.recorder.id.clone(), time: Utc::now(), event }
    }

    fn with<T>(&self, step: &Step, work: impl FnOnce(&mut Activity) -> T) -> T {
        let activity = self.recorder.activities.of(self, step);
        let mut activity = activity.lock();
        activity.hidden |= step.no_log;
        work(&mut activity)
    }

    fn start_task(&self, task: &TaskInfo) {
        self.masker.note_name(&task.name, &task.written_name, task.role_length);
        self.publish(RecordedEvent::TaskStarted {
            play: self.play(),
            task: task.name.clone(),
            task_number: task.number,
            module: task.module.clone(),
            handler: task.is_handler,
            bundled: task.is_bundled,
            host_count: task.host_count,
            origin: origin(task.position.as_ref()),
        });
    }

    fn progress(&self, step: &Step, message: &str, transient: bool) {
        self.with(step, |activity| activity.progress(self, message));
        let (at, message) = (self.place(step), message.to_owned());
        self.publish(RecordedEvent::Progress { at, message, transient });
    }

    fn recap(&self, recap: &[(Text, Tally)], stats: &Map) {
        let hosts =
            recap.iter().map(|(host, tally)| HostTally { host: host.to_string(), tally: *tally });
        self.publish(RecordedEvent::Recap { hosts: hosts.collect(), stats: stats.clone() });
    }

    fn finish_item(&self, finished: &Finished<'_>, detail: Detail) {
        let outcome = self.with(finished.step, |activity| {
            activity.items += 1;
            self.outcome(activity, finished, detail)
        });
        self.publish(RecordedEvent::ItemFinished(outcome));
    }

    fn finish_host(&self, finished: &Finished<'_>, detail: Detail) {
        let outcome = self.with(finished.step, |activity| {
            let detail = if activity.hidden { Detail::Hidden } else { detail };
            let mut outcome = self.outcome(activity, finished, detail);
            outcome.items = Some(activity.items).filter(|items| *items > 0);
            activity.close(self);
            outcome
        });
        self.recorder.activities.remove(finished.step);
        self.publish(RecordedEvent::HostFinished(outcome));
    }

    fn outcome(
        &self,
        activity: &mut Activity,
        finished: &Finished<'_>,
        detail: Detail,
    ) -> Box<Outcome> {
        activity.end_step(self);
        let mut outcome =
            translate::outcome(self.place(finished.step), finished, detail, &self.masker);
        outcome.log = activity.log_path(self);
        let unlogged = || {
            Some(last_lines(translate::unlogged_output(&outcome.result, &self.masker)?.as_bytes()))
        };
        let tail = activity.take_tail();
        outcome.tail = outcome.went_wrong().then(|| tail.or_else(unlogged)).flatten();
        Box::new(outcome)
    }

    fn attach(&self, step: &Step, name: &str, bytes: &[u8]) {
        let Some(folder) = self.folder() else { return };
        let written = folder
            .files
            .create(Kind::Attachment, &step.task.name, &[&step.host, name], &self.masker)
            .and_then(|(id, mut file)| file.write_all(&self.masker.bytes(bytes)).map(|()| id));
        if let Some(id) = self.faults().check(&folder.path, written) {
            let (name, path) = (name.to_owned(), folder.files.path(id));
            self.publish(RecordedEvent::Attachment { at: self.place(step), name, path });
        }
    }
}

impl Drop for Gate<'_> {
    fn drop(&mut self) {
        self.faults().announce(|fault| self.masker.text(fault));
    }
}
