use std::path::PathBuf;

use refit_engine::Slice;
use serde::{Deserialize, Serialize};

use super::console::ResultStyle;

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
    pub display_failed_stderr: bool,
    pub verbose_to_stderr: bool,
    pub display_included_hosts: bool,
    pub results: ResultStyle,
    /// A file that gets a copy of the console, as with Ansible's setting of this name.
    pub log_path: Option<PathBuf>,
    /// Prints results as the `ansible` command does, with no banners and no recap.
    pub ad_hoc: Option<AdHoc>,
    pub slice: Option<Slice>,
    /// The id of the run that is being resumed.
    pub resumes: Option<String>,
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
            display_failed_stderr: false,
            verbose_to_stderr: false,
            display_included_hosts: true,
            results: ResultStyle::default(),
            log_path: None,
            ad_hoc: None,
            slice: None,
            resumes: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct AdHoc {
    pub one_line: bool,
    /// A folder that gets each host's result as JSON.
    pub tree: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Lines for people
    #[default]
    Text,
    /// JSON for programs
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    /// On a terminal, unless NO_COLOR is set.
    Auto,
    Always,
    Never,
}
