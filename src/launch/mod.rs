//! The start and the end of every command that loads playbooks.

mod run_folder;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use refit_config::Config;
use refit_config::schedule::Deadline;
use refit_engine::{Ending, Run, Settings};
use refit_event::{Event, Sink};
use refit_kube::ClusterState;
use refit_module::Invocation;
use refit_playbook::{Loaded, PlaybookEntry};
use refit_record::{AdHoc, CallbackSetup, Colour, Options, Recorder, ResultStyle};
use refit_value::source::{Diagnostic, Problem};
use run_folder::ResumeHint;
pub use run_folder::Resumption;

use super::flags::LaunchFlags;
use super::pipeline::Pipeline;
use super::{bundled, signals};

/// A run that is about to be set up.
#[derive(Default)]
pub struct Launcher {
    pub flags: LaunchFlags,
    /// What is run, for the reports of a run that is refused before it starts.
    pub playbooks: Vec<String>,
    pub ad_hoc: Option<AdHoc>,
    /// The `RunSpec` as JSON. Commands such as `init` have none, and their runs cannot be resumed.
    pub spec: Option<String>,
    pub invocation: Invocation,
    pub resumption: Option<Resumption>,
}

/// The errors that stop a run before it starts.
pub struct Refusal(pub Vec<Diagnostic>);

impl From<Diagnostic> for Refusal {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

/// A run that is set up: its inventory and variables are loaded, and its output is masked.
pub struct Launch {
    pub run: Arc<Run>,
    recorder: Arc<Recorder>,
    pipeline: Arc<Pipeline>,
    spec: Option<String>,
    invocation: Invocation,
    resumption: Option<Resumption>,
    hint: Option<ResumeHint>,
}

impl Launcher {
    pub fn new(flags: LaunchFlags) -> Self {
        Self { flags, ..Self::default() }
    }

    /// Sets the run up, hands it to `work`, and reports its outcome. From here on, all that is
    /// printed is masked.
    pub fn launch(
        self,
        mut config: Config,
        settings: Settings,
        work: impl FnOnce(&mut Launch) -> Result<u8, Refusal>,
    ) -> Result<ExitCode, Diagnostic> {
        let flags = &self.flags;
        config.verbosity = config.verbosity.max(flags.verbose);
        config.diff_always |= flags.diff;
        config.forks = flags.forks.map(usize::from).or(config.forks);
        config.library.splice(..0, flags.module_path.iter().cloned());
        let recorder = match Recorder::start(self.console(&config)) {
            Ok(recorder) => recorder,
            Err(error) => return self.refuse(error),
        };
        let pipeline = Arc::new(self.pipeline(&recorder));
        config.warnings.iter().for_each(|warning| recorder.emit(Event::Diagnostic(warning)));

        let refuse = |Refusal(errors)| {
            errors.iter().for_each(|error| recorder.emit(Event::Diagnostic(error)));
            errors.first().map_or(1, Ending::exit_code_for)
        };
        let mut launch = match self.set_up(config, settings, &recorder, &pipeline) {
            Ok(launch) => launch,
            Err(error) => return Ok(pipeline.finish(refuse(error.into())).into()),
        };
        let exit_code = work(&mut launch).unwrap_or_else(refuse);
        let final_code = pipeline.finish(exit_code);
        // A conclusion has the next command, and is the last word.
        if let Some(hint) = launch.hint.as_ref().filter(|_| !recorder.has_concluded()) {
            hint.print(&launch.run, exit_code);
        }
        Ok(final_code.into())
    }

    /// Ends a run that cannot even be set up. `--junit`, `--notify-url` and the like still report it.
    pub fn refuse(self, error: Diagnostic) -> Result<ExitCode, Diagnostic> {
        let format = self.flags.format.unwrap_or_default();
        let recorder = Recorder::start(Options { format, ..Options::default() })?;
        let pipeline = self.pipeline(&recorder);
        recorder.emit(Event::Diagnostic(&error));
        Ok(pipeline.finish(Ending::exit_code_for(&error)).into())
    }

    fn pipeline(&self, recorder: &Arc<Recorder>) -> Pipeline {
        Pipeline::new(&self.flags, self.playbooks.clone(), recorder)
    }

    fn console(&self, config: &Config) -> Options {
        Options {
            verbosity: config.verbosity,
            format: self.flags.format.unwrap_or_default(),
            stream: self.flags.stream,
            colour: match (config.force_color, config.nocolor) {
                (true, _) => Colour::Always,
                (_, true) => Colour::Never,
                _ => Colour::Auto,
            },
            display_skipped_hosts: config.display_skipped_hosts,
            display_ok_hosts: config.display_ok_hosts,
            show_custom_stats: config.show_custom_stats,
            display_failed_stderr: config.display_failed_stderr,
            verbose_to_stderr: config.verbose_to_stderr,
            display_included_hosts: config.display_included_hosts,
            results: ResultStyle::new(config),
            log_path: config.log_path.clone(),
            ad_hoc: self.ad_hoc.clone(),
            slice: self.flags.pipeline.slice,
            resumes: self.resumption.as_ref().map(|earlier| earlier.folder.run.id.clone()),
        }
    }

    fn set_up(
        self,
        config: Config,
        settings: Settings,
        recorder: &Arc<Recorder>,
        pipeline: &Arc<Pipeline>,
    ) -> Result<Launch, Diagnostic> {
        let Self { flags, spec, invocation, resumption, .. } = self;
        pipeline.prepare()?;
        let settings = Settings {
            slice: flags.pipeline.slice,
            window: flags.pipeline.window,
            deadline: flags.pipeline.deadline.map(Deadline::from_now),
            check: flags.check,
            flush_cache: flags.flush_cache,
            bundled: bundled::folder()?,
            ..settings
        };
        Ok(Launch {
            run: flags.site.load(config, settings, recorder.clone())?,
            recorder: Arc::clone(recorder),
            pipeline: Arc::clone(pipeline),
            spec,
            invocation,
            resumption,
            hint: None,
        })
    }
}

impl Launch {
    /// Shows the warnings of a load, and refuses it if it has errors.
    pub fn accept(
        &self,
        loaded: Loaded<Vec<PlaybookEntry>>,
    ) -> Result<Vec<PlaybookEntry>, Refusal> {
        self.run.learn_playbook_secrets(&loaded.value);
        let (warnings, errors): (Vec<_>, Vec<_>) =
            loaded.findings.into_iter().partition(|finding| finding.problem == Problem::Warning);
        warnings.iter().for_each(|warning| self.recorder.emit(Event::Diagnostic(warning)));
        if errors.is_empty() { Ok(loaded.value) } else { Err(Refusal(errors)) }
    }

    pub fn mask(&self, text: &str) -> String {
        self.recorder.mask(text)
    }

    fn start_callbacks(&self, names: &[String]) {
        // Plugins look for files beside a playbook, so one in a collection is given by its path.
        let file = |name: &String| {
            let is_in_collection = name.contains('.') && !Path::new(name).exists();
            let locate = || self.run.library().locate_playbook(name.as_ref(), ".".as_ref()).ok();
            is_in_collection
                .then(locate)
                .flatten()
                .map_or(name.clone(), |it| it.display().to_string())
        };
        let playbooks = &names.iter().map(file).collect::<Vec<_>>();
        let run = Arc::downgrade(&self.run);
        let stop_run =
            Box::new(move || run.upgrade().iter().for_each(|run| run.interrupt.request()));
        self.recorder.start_callbacks(CallbackSetup { run: &self.run, playbooks, stop_run });
    }

    /// Runs the playbooks, with a run folder, a journal and signal handling.
    pub fn play(
        &mut self,
        names: &[String],
        playbooks: &[Vec<PlaybookEntry>],
    ) -> Result<Ending, Diagnostic> {
        if !self.pipeline.take_lock(names)? {
            return Ok(Ending::unstarted(Ending::LOCKED));
        }
        let (spec, resumption) = (self.spec.take(), self.resumption.take());
        // The plays of a command such as `init` are not the user's.
        let has_callbacks = spec.is_some() || resumption.is_some();
        let (run, invocation) = (&self.run, self.invocation.clone());
        let (record, hint) =
            run_folder::open(run, &self.recorder, spec, invocation, resumption, names, playbooks)?;
        self.hint.clone_from(&hint);
        let mut plays = playbooks.iter().flat_map(|entries| PlaybookEntry::plays(entries));
        if record.invocation.restarts && plays.any(|play| play.hosts.as_str() != Some("localhost"))
        {
            // So that a cluster's playbook has its conclusion even if it fails before it connects.
            self.run.module_state::<ClusterState>();
        }
        let (pipeline, recorder) = (Arc::clone(&self.pipeline), Arc::clone(&self.recorder));
        signals::watch(Arc::clone(&self.run), self.recorder.clone(), move |run| {
            recorder.kill_callbacks();
            let final_code = pipeline.finish(Ending::INTERRUPTED);
            hint.iter().for_each(|hint| hint.print(run, Ending::INTERRUPTED));
            std::process::exit(final_code.into());
        })?;
        if has_callbacks {
            self.start_callbacks(names);
        }
        let mut ending = refit_engine::play(&self.run, playbooks, record);
        self.pipeline.apply_fail_on_change(&mut ending);
        let Ending { recap, stats, exit_code, .. } = &ending;
        self.recorder.emit(Event::RunFinished {
            recap: recap.as_deref(),
            stats,
            exit_code: *exit_code,
        });
        Ok(ending)
    }
}
