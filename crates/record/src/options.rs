use std::path::PathBuf;
use std::time::Duration;

use refit_config::ResultFormat;
use refit_engine::Slice;

/// What a [`Recorder`](super::Recorder) shows, and where it writes.
#[derive(Clone, Debug)]
pub struct Options {
    /// The number of `-v` flags.
    pub verbosity: u8,
    pub format: Format,
    /// Prints the output of commands as it arrives.
    pub stream: bool,
    pub colour: Colour,
    pub display_skipped_hosts: bool,
    pub display_ok_hosts: bool,
    pub show_custom_stats: bool,
    pub result_format: ResultFormat,
    /// A file that gets a copy of the console, as with Ansible's setting of this name.
    pub log_path: Option<PathBuf>,
    /// How long the console may be silent while a task runs.
    pub heartbeat: Duration,
    /// Prints results as the `ansible` command does, with no banners and no recap.
    pub ad_hoc: Option<AdHoc>,
    pub slice: Option<Slice>,
    /// The id of the run that is being resumed.
    pub resumes: Option<String>,
    /// Overrides [`state_dir`](super::state_dir).
    pub state_dir: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            verbosity: 0,
            format: Format::Text,
            stream: false,
            colour: Colour::Auto,
            display_skipped_hosts: true,
            display_ok_hosts: true,
            show_custom_stats: false,
            result_format: ResultFormat::Json,
            log_path: None,
            heartbeat: Duration::from_secs(30),
            ad_hoc: None,
            slice: None,
            resumes: None,
            state_dir: None,
        }
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct AdHoc {
    /// Print each host's result on one line
    #[arg(short, long)]
    pub one_line: bool,
    /// Also write each host's result, as JSON, into this folder
    #[arg(short, long, value_name = "FOLDER")]
    pub tree: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Lines for people
    #[default]
    Text,
    /// JSON for programs
    Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Colour {
    /// On a terminal, unless NO_COLOR is set
    #[default]
    Auto,
    Always,
    Never,
}
