//! The flags that `run`, `exec`, `plan apply` and `resume` share.

use std::path::PathBuf;

use refit_record::Format;
use serde::{Deserialize, Serialize};

use super::{PipelineFlags, SiteFlags, stored};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
    #[serde(with = "stored")]
    pub module_path: Vec<PathBuf>,
    /// Forget the cached facts
    #[arg(long)]
    pub flush_cache: bool,
    /// Print the output of commands as it arrives
    #[arg(long)]
    pub stream: bool,
    /// How to print the run [default: text]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    #[command(flatten)]
    pub site: SiteFlags,
    #[command(flatten)]
    pub pipeline: PipelineFlags,
}
