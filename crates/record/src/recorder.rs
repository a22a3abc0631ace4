use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use chrono::Utc;
use parking_lot::{Mutex, RwLock};
use refit_engine::JournalStore;
use refit_event::cue::Cue;
use refit_event::{Event, Sink};
use refit_value::source::Diagnostic;

use super::activity::Activities;
use super::callbacks::Callbacks;
use super::console::Console;
use super::event::{Line, RecordedEvent};
use super::faults::Faults;
use super::folder::files::Files;
use super::folder::{Appender, Folder};
use super::gate::Gate;
use super::history::PastRun;
use super::journal::{JOURNAL, JournalFile, Key};
use super::mask::{MASK, Secrets, in_environment};
use super::options::Options;
use super::reopen::Reopened;
use super::state::{RUNS, create_private_folders, state_dir};

const TICK: Duration = Duration::from_millis(200);
/// How long the console may be silent while a task runs.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// An access log may show a million tokens. Those after this many are still masked where their
/// shape gives them away, but are not remembered and searched for elsewhere.
const MOST_DISCOVERED: usize = 20_000;

/// The [`Sink`] of a run. It is only a console until [`Self::open_folder`].
pub struct Recorder {
    pub(super) id: String,
    pub(super) options: Options,
    pub(super) secrets: Arc<Secrets>,
    pub(super) faults: Arc<Faults>,
    pub(super) console: Mutex<Console>,
    pub(super) play: RwLock<String>,
    pub(super) activities: Activities,
    pub(super) folder: OnceLock<Folder>,
    pub(super) callbacks: OnceLock<Callbacks>,
    journal: OnceLock<Arc<JournalFile>>,
    /// What was published before there was a folder.
    early: Mutex<Vec<Line>>,
    /// How many secrets were learned from what the run shows.
    discovered: AtomicUsize,
}

pub struct RunFolder {
    /// Unique across jump hosts, and sorts by time.
    pub id: String,
    pub path: PathBuf,
    pub journal: Arc<JournalFile>,
}

impl Recorder {
    pub fn start(options: Options) -> Result<Arc<Self>, Diagnostic> {
        let faults = Arc::<Faults>::default();
        let time = Utc::now().format("%Y%m%d-%H%M%S-%3f");
        let new_id = || format!("{time}-{:06x}", fastrand::u32(..1 << 24));
        let recorder = Arc::new(Self {
            id: options.resumes.clone().unwrap_or_else(new_id),
            console: Mutex::new(Console::new(&options, Arc::clone(&faults))),
            options,
            secrets: Arc::default(),
            faults,
            play: RwLock::default(),
            activities: Activities::default(),
            folder: OnceLock::new(),
            callbacks: OnceLock::new(),
            journal: OnceLock::new(),
            early: Mutex::default(),
            discovered: AtomicUsize::default(),
        });
        recorder.learn_secrets(in_environment());
        let log_path = recorder.options.log_path.as_deref();
        let copied = log_path.map_or(Ok(()), |path| recorder.console.lock().copy_to(path));
        if let Err(warning) = copied {
            recorder.emit(Event::Diagnostic(&warning));
        }
        super::trace::send_to(&recorder);
        let watched = Arc::downgrade(&recorder);
        thread::Builder::new()
            .name("heartbeat".into())
            .spawn(move || watch(&watched))
            .map_err(|error| Diagnostic::invalid(format!("cannot start a thread: {error}")))?;
        Ok(recorder)
    }

    /// Creates the run's folder, and writes into it what was emitted so far.
    pub fn open_folder(&self) -> Result<RunFolder, Diagnostic> {
        let state = state_dir()?;
        let path = state.join(RUNS).join(&self.id);
        create_private_folders(&state).map_err(|error| cannot_create(&state, error))?;
        let key = Key::find(&state).map_err(|error| Diagnostic::invalid(error.to_string()))?;
        let parts = Folder::create(&path).map_err(|error| cannot_create(&path, error))?;
        let journal = JournalFile::create(&path.join(JOURNAL), &key)
            .map_err(|error| cannot_create(&path, error))?;
        self.write_to(path, parts, journal)
    }

    /// Appends to the folder of a run that is resumed, and masks the secrets that it knew.
    pub fn reopen_folder(&self, earlier: Reopened) -> Result<RunFolder, Diagnostic> {
        let Reopened { run: PastRun { path, .. }, events, journal, secrets, seen } = earlier;
        self.learn_secrets(secrets);
        seen.names.iter().for_each(|name| self.secrets.masker().note_earlier_name(name));
        let files =
            Files::reopen(&path, seen.files).map_err(|error| cannot_create(&path, error))?;
        self.write_to(path, (events, files), journal)
    }

    fn write_to(
        &self,
        path: PathBuf,
        parts: (Appender, Files),
        journal: JournalFile,
    ) -> Result<RunFolder, Diagnostic> {
        let transcript = self.console.lock().transcript();
        let folder =
            Folder::start(&path, parts, transcript, self.secrets.clone(), self.faults.clone())
                .map_err(|error| cannot_create(&path, error))?;
        journal.watch_for(&self.secrets);
        let journal = Arc::clone(self.journal.get_or_init(|| Arc::new(journal)));

        let masker = self.secrets.pause();
        let folder = self.folder.get_or_init(|| folder);
        for mut line in self.early.lock().drain(..) {
            line.event.mask(&masker, MASK);
            folder.append(&line);
        }
        // A run that is resumed may have been killed before it had scrubbed its files.
        if self.options.log_path.is_some() || self.options.resumes.is_some() {
            folder.scrubber.request();
        }
        self.console.lock().set_folder(path.to_string_lossy().into_owned());
        Ok(RunFolder { id: self.id.clone(), path, journal })
    }

    /// Writes and scrubs all that is pending. An error means that part of the record was lost.
    pub fn finish(&self) -> Result<(), Diagnostic> {
        if let Some(callbacks) = self.callbacks() {
            callbacks.finish(self);
        }
        let gate = Gate::new(self);
        self.activities.all().iter().for_each(|activity| activity.lock().close(&gate));
        drop(gate);
        if let (Some(folder), Some(journal)) = (self.folder.get(), self.journal.get()) {
            folder.scrubber.finish();
            self.faults.check(&folder.path.join(JOURNAL), journal.sync());
        }
        self.console.lock().finish();
        self.faults.verdict().map_err(|lost| Diagnostic::invalid(self.mask(&lost.message)))
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn has_concluded(&self) -> bool {
        self.console.lock().conclusion.is_some()
    }

    pub fn has_folder(&self) -> bool {
        self.folder.get().is_some()
    }

    /// Goes through all that the run has kept, masked with every secret that is known by now.
    pub fn replay(&self, mut each: impl FnMut(Line)) -> Result<(), Diagnostic> {
        let masker = self.secrets.masker().clone();
        let mut give = |mut line: Line| {
            line.event.mask(&masker, MASK);
            each(line);
        };
        self.early.lock().iter().cloned().for_each(&mut give);
        if let Some(folder) = self.folder.get() {
            let mut events = PastRun { id: self.id.clone(), path: folder.path.clone() }.events()?;
            while let Some(line) = events.read()? {
                give(line);
            }
        }
        Ok(())
    }

    pub(super) fn keep(&self, line: &Line) {
        match self.folder.get() {
            Some(folder) => folder.append(line),
            None => self.early.lock().push(line.clone()),
        }
    }

    pub(super) fn learn_discovered(&self, mut secrets: Vec<String>) {
        secrets.truncate(MOST_DISCOVERED.saturating_sub(self.discovered.load(Ordering::Relaxed)));
        self.discovered.fetch_add(self.learn(secrets), Ordering::Relaxed);
    }

    /// Returns how many of them are new.
    fn learn(&self, secrets: Vec<String>) -> usize {
        let learned = self.secrets.learn(secrets).map_err(io::Error::other);
        let new = self.faults.check(Path::new("the table of secrets"), learned).unwrap_or_default();
        if let (Some(folder), Some(journal), [_, ..]) =
            (self.folder.get(), self.journal.get(), &new[..])
        {
            let kept = new.iter().try_for_each(|secret| journal.keep_secret(secret));
            self.faults.check(&folder.path.join(JOURNAL), kept);
            folder.scrubber.request();
        }
        new.len()
    }

    fn callbacks(&self) -> Option<&Callbacks> {
        self.callbacks.get().filter(|callbacks| callbacks.is_running())
    }

    fn beat(&self) {
        let console = self.console.lock();
        let (is_live, is_due) = (console.is_live(), console.silence() >= LONGEST_SILENCE);
        drop(console);
        if !is_live && !is_due {
            return;
        }
        let gate = Gate::new(self);
        let mut busy = self.activities.busy();
        if is_live {
            busy.iter_mut().for_each(|step| step.mask(&gate.masker));
            self.console.lock().redraw(&busy);
        } else if !busy.is_empty() {
            gate.show(RecordedEvent::Heartbeat { busy });
        }
    }
}

impl Sink for Recorder {
    fn emit(&self, event: Event<'_>) {
        match self.callbacks() {
            Some(callbacks) => callbacks.pass(self, event),
            None => Gate::new(self).pass(event),
        }
    }

    fn has_callbacks(&self) -> bool {
        self.callbacks().is_some()
    }

    fn shows_results(&self) -> bool {
        self.options.verbosity > 0 || self.options.ad_hoc.is_some() || self.has_callbacks()
    }

    fn cue(&self, cue: Cue<'_>) {
        if let Some(callbacks) = self.callbacks() {
            callbacks.cue(self, cue);
        }
    }

    fn learn_secrets(&self, secrets: Vec<String>) {
        self.learn(secrets);
    }

    fn mask(&self, text: &str) -> String {
        self.secrets.masker().text(text)
    }
}

fn watch(recorder: &Weak<Recorder>) {
    loop {
        thread::sleep(TICK);
        let Some(recorder) = recorder.upgrade() else { return };
        recorder.beat();
    }
}

fn cannot_create(path: &Path, error: impl Display) -> Diagnostic {
    Diagnostic::invalid(format!("cannot keep the run in {}: {error}", path.display()))
        .help("set REFIT_STATE_DIR to a folder that you can write to")
}
