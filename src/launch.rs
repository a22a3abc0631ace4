//! What the commands that run plays share: their flags, and a run's start and end.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use refit_config::Config;
use refit_engine::{Ending, Run, Settings};
use refit_event::{Event, Sink};
use refit_playbook::{PlaybookEntry, Loaded};
use refit_record::{AdHoc, Colour, Format, Options, Recorder};
use refit_value::source::{Diagnostic, Problem};

use super::flags::{PipelineFlags, SiteFlags};
use super::pipeline::Pipeline;
use super::resume::{self, Advice, Resumption};
use super::{bundled, signals};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct LaunchFlags {
    /// Show more; may be repeated
    #[arg(short, long, action = clap::ArgAction::Count)]
    pub verbose: u8,
    /// Change nothing, and report what would change
    #[arg(short = 'C', long)]
    pub check: bool,
    /// Show how files change
    #[arg(short = 'D', long)]
    pub diff: bool,
    /// How many hosts work at once [default: 200]
    #[arg(short, long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    pub forks: Option<u16>,
    /// More folders of modules, separated by colons
    #[arg(short = 'M', long, value_name = "FOLDERS", value_delimiter = ':')]
    pub module_path: Vec<PathBuf>,
    /// Forget the cached facts
    #[arg(long)]
    pub flush_cache: bool,
    /// Print the output of commands as it arrives
    #[arg(long)]
    pub stream: bool,
    /// How to print the run
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub site: SiteFlags,
    #[command(flatten)]
    pub pipeline: PipelineFlags,
    #[arg(skip)]
    pub ad_hoc: Option<AdHoc>,
    #[arg(skip)]
    pub resumption: Option<Arc<Resumption>>,
}

/// The errors that stop a run before it starts.
pub struct Refusal(pub Vec<Diagnostic>);

impl From<Diagnostic> for Refusal {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

pub struct Launch {
    pub run: Arc<Run>,
    recorder: Arc<Recorder>,
    pipeline: Arc<Pipeline>,
    resumption: Option<Arc<Resumption>>,
    advice: OnceLock<Advice>,
}

impl LaunchFlags {
    /// Sets a run up and hands it to `work`. From here on, all that is printed is masked.
    pub fn launch(
        self,
        mut config: Config,
        settings: Settings,
        work: impl FnOnce(&Launch) -> Result<u8, Refusal>,
    ) -> Result<ExitCode, Diagnostic> {
        config.verbosity = config.verbosity.max(self.verbose);
        config.diff_always |= self.diff;
        config.forks = self.forks.map(usize::from).or(config.forks);
        config.library.splice(..0, self.module_path.iter().cloned());
        let recorder = match Recorder::start(self.console(&config)) {
            Ok(recorder) => recorder,
            Err(error) => return self.refuse(error),
        };
        let pipeline = Arc::new(Pipeline::new(self.pipeline.clone(), self.check, &recorder));
        config.warnings.iter().for_each(|warning| recorder.emit(Event::Diagnostic(warning)));

        let refuse = |Refusal(errors)| {
            errors.iter().for_each(|error| recorder.emit(Event::Diagnostic(error)));
            errors.first().map_or(1, Ending::exit_code_for)
        };
        let launch = match self.set_up(config, settings, &recorder, &pipeline) {
            Ok(launch) => launch,
            Err(error) => return Ok(pipeline.finish(refuse(error.into())).into()),
        };
        let exit_code = work(&launch).unwrap_or_else(refuse);
        let told = pipeline.finish(exit_code);
        launch.advice.get().iter().for_each(|advice| advice.give(&launch.run, exit_code));
        Ok(told.into())
    }

    /// Ends a run that cannot even be set up. A pipeline still hears of it.
    pub fn refuse(self, error: Diagnostic) -> Result<ExitCode, Diagnostic> {
        let recorder = Recorder::start(Options { format: self.format, ..Options::default() })?;
        let pipeline = Pipeline::new(self.pipeline, self.check, &recorder);
        recorder.emit(Event::Diagnostic(&error));
        Ok(pipeline.finish(Ending::exit_code_for(&error)).into())
    }

    fn console(&self, config: &Config) -> Options {
        Options {
            verbosity: config.verbosity,
            format: self.format,
            stream: self.stream,
            colour: match (config.force_color, config.nocolor) {
                (true, _) => Colour::Always,
                (_, true) => Colour::Never,
                _ => Colour::Auto,
            },
            display_skipped_hosts: config.display_skipped_hosts,
            display_ok_hosts: config.display_ok_hosts,
            show_custom_stats: config.show_custom_stats,
            result_format: config.callback_result_format,
            log_path: config.log_path.clone(),
            ad_hoc: self.ad_hoc.clone(),
            slice: self.pipeline.slice,
            resumes: self.resumption.as_ref().map(|resumption| resumption.id.clone()),
            ..Options::default()
        }
    }

    fn set_up(
        self,
        config: Config,
        settings: Settings,
        recorder: &Arc<Recorder>,
        pipeline: &Arc<Pipeline>,
    ) -> Result<Launch, Diagnostic> {
        pipeline.prepare()?;
        let settings = Settings {
            slice: self.pipeline.slice,
            window: self.pipeline.window,
            deadline: self.pipeline.deadline,
            check: self.check,
            flush_cache: self.flush_cache,
            bundled: bundled::folder()?,
            ..settings
        };
        Ok(Launch {
            run: self.site.load(config, settings, recorder.clone())?,
            recorder: Arc::clone(recorder),
            pipeline: Arc::clone(pipeline),
            resumption: self.resumption,
            advice: OnceLock::new(),
        })
    }
}

impl Launch {
    /// Shows the warnings of a load, and refuses it if it has errors.
    pub fn accept(&self, loaded: Loaded<Vec<PlaybookEntry>>) -> Result<Vec<PlaybookEntry>, Refusal> {
        self.run.learn_playbook_secrets(&loaded.value);
        let (warnings, errors): (Vec<_>, Vec<_>) =
            loaded.findings.into_iter().partition(|finding| finding.problem == Problem::Warning);
        warnings.iter().for_each(|warning| self.recorder.emit(Event::Diagnostic(warning)));
        if errors.is_empty() { Ok(loaded.value) } else { Err(Refusal(errors)) }
    }

    pub fn mask(&self, text: &str) -> String {
        self.recorder.mask(text)
    }

    pub fn play(&self, names: &[String], playbooks: &[Vec<PlaybookEntry>]) -> Result<Ending, Diagnostic> {
        if !self.pipeline.take_lock(names)? {
            return Ok(Ending::unstarted(Ending::LOCKED));
        }
        let resumption = self.resumption.as_deref();
        let (record, advice) =
            resume::begin(&self.run, &self.recorder, resumption, names, playbooks)?;
        let advice = advice.map(|advice| self.advice.get_or_init(|| advice).clone());
        let pipeline = Arc::clone(&self.pipeline);
        signals::watch(Arc::clone(&self.run), self.recorder.clone(), move |run| {
            let told = pipeline.finish(Ending::INTERRUPTED);
            advice.iter().for_each(|advice| advice.give(run, Ending::INTERRUPTED));
            std::process::exit(told.into());
        })?;
        let mut ending = self.run.play(playbooks, record);
        self.pipeline.judge(&mut ending);
        let Ending { recap, stats, exit_code, .. } = &ending;
        self.recorder.emit(Event::RunFinished {
            recap: recap.as_deref(),
            stats,
            exit_code: *exit_code,
        });
        Ok(ending)
    }
}
