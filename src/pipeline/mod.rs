//! What an unattended run needs: `--lock`, and reports of its outcome in files and to a webhook.

mod lock;
mod notify;
mod output;

use std::sync::{Arc, OnceLock};

use chrono::{DateTime, Utc};
use lock::{Lock, LockError};
use notify::Webhook;
use output::Output;
use refit_engine::Ending;
use refit_event::{Event, Sink};
use refit_record::Recorder;
use refit_record::digest::Digest;
use refit_record::words::harmless;
use refit_value::source::Diagnostic;

use super::flags::{LaunchFlags, PipelineFlags};
use super::plain;

pub struct Pipeline {
    flags: PipelineFlags,
    check: bool,
    playbooks: Vec<String>,
    started: DateTime<Utc>,
    recorder: Arc<Recorder>,
    webhook: Option<Result<Webhook, Diagnostic>>,
    /// Held until the outputs are written, so that they cannot overwrite those of the next run.
    lock: OnceLock<Lock>,
    exit_code: OnceLock<u8>,
}

impl Pipeline {
    pub fn new(flags: &LaunchFlags, playbooks: Vec<String>, recorder: &Arc<Recorder>) -> Self {
        // CI gives an empty variable for a secret that is not set.
        let url = flags.pipeline.notify_url.as_deref().filter(|url| !url.is_empty());
        Self {
            webhook: url.map(|url| Webhook::new(url, &**recorder)),
            flags: flags.pipeline.clone(),
            check: flags.check,
            playbooks,
            started: Utc::now(),
            recorder: Arc::clone(recorder),
            lock: OnceLock::new(),
            exit_code: OnceLock::new(),
        }
    }

    /// Finds out now, rather than after hours of work, whether the reports can be delivered.
    pub fn prepare(&self) -> Result<(), Diagnostic> {
        if let Some(Err(error)) = &self.webhook {
            return Err(error.clone());
        }
        Output::wanted(&self.flags).try_for_each(|output| output.prepare())
    }

    /// Takes `--lock`. If another run holds it, says which, and gives false.
    pub fn take_lock(&self, playbooks: &[String]) -> Result<bool, Diagnostic> {
        let Some(name) = &self.flags.lock else { return Ok(true) };
        let run = format!("run {} ({})", self.recorder.id(), playbooks.join(" "));
        match Lock::take(name, &run) {
            Ok(lock) => Ok(self.lock.set(lock).is_ok()),
            Err(held @ LockError::Held { .. }) => {
                self.recorder.emit(Event::Diagnostic(&Diagnostic::invalid(held.to_string())));
                Ok(false)
            }
            Err(error) => Err(Diagnostic::invalid(error.to_string())
                .help("set REFIT_LOCK_DIR to a folder that every run can write to")),
        }
    }

    pub fn apply_fail_on_change(&self, ending: &mut Ending) {
        let changed = ending.recap.iter().flatten().filter(|(_, tally)| tally.changed > 0).count();
        if self.flags.fail_on_change && ending.exit_code == 0 && changed > 0 {
            ending.exit_code = Ending::DRIFTED;
            let hosts = if changed == 1 { "host" } else { "hosts" };
            let verb = if self.check { "would change" } else { "changed" };
            let drift = format!("--fail-on-change: {changed} {hosts} {verb}");
            self.recorder.emit(Event::Diagnostic(&Diagnostic::invalid(drift)));
        }
    }

    /// Closes the run folder, reports the outcome, and gives the final exit code. It acts only once,
    /// because the signal handler may call it at the same time as the main thread.
    pub fn finish(&self, exit_code: u8) -> u8 {
        *self.exit_code.get_or_init(|| {
            let lost = self.recorder.finish().inspect_err(|error| self.complain(error)).err();
            let exit_code = if lost.is_some() { 1 } else { exit_code };
            let faults = self.report(exit_code, lost);
            faults.iter().for_each(|fault| self.complain(fault));
            if exit_code == 0 && !faults.is_empty() { Ending::UNTOLD } else { exit_code }
        })
    }

    /// Writes the files and posts the notification. Gives the errors of those that failed.
    fn report(&self, exit_code: u8, lost: Option<Diagnostic>) -> Vec<Diagnostic> {
        let webhook = self.webhook.as_ref().and_then(|webhook| webhook.as_ref().ok());
        let only_listed = exit_code == 0 && !self.recorder.has_folder();
        if only_listed || (webhook.is_none() && Output::wanted(&self.flags).next().is_none()) {
            return Vec::new();
        }
        let playbooks = self.playbooks.clone();
        let mut digest = Digest::new(playbooks, self.check, self.started, exit_code);
        digest.slice = self.flags.slice;
        let unread = self.recorder.replay(|line| digest.add(line)).err();
        digest.errors.extend(lost.iter().chain(&unread).map(|it| self.recorder.mask(&it.message)));
        digest.close();

        let written = Output::wanted(&self.flags).map(|output| output.write(&digest));
        let posted = webhook.into_iter().map(|webhook| webhook.post(&digest.json()));
        written.chain(posted).filter_map(Result::err).collect()
    }

    fn complain(&self, error: &Diagnostic) {
        plain::note(&harmless(&self.recorder.mask(&format!("error: {error:#}"))));
    }
}
