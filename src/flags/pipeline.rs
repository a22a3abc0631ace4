//! The flags for unattended runs, as from CI or a timer.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use refit_config::schedule::Window;
use refit_engine::Slice;
use serde::{Deserialize, Serialize};

use super::stored;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Pipelines")]
pub struct PipelineFlags {
    /// Do not start while another run on this machine holds this lock
    #[arg(long, value_name = "NAME", value_parser = parse_lock_name)]
    pub lock: Option<String>,
    /// Start no batch outside these hours, such as 'Sat 02:00-06:00 Europe/Stockholm'
    #[arg(long, value_name = "HOURS")]
    #[serde(with = "stored")]
    pub window: Option<Window>,
    /// Start no batch after this long, such as 90m
    #[arg(long, value_name = "DURATION", value_parser = parse_deadline)]
    pub deadline: Option<Duration>,
    /// Exit with 10 if anything changed, or with --check would change
    #[arg(long)]
    pub fail_on_change: bool,
    /// Run only the Kth of N shares of the hosts
    #[arg(long, value_name = "K/N")]
    pub slice: Option<Slice>,
    /// Write each task's result on each host as JUnit XML
    #[arg(long, value_name = "FILE")]
    #[serde(with = "stored")]
    pub junit: Option<PathBuf>,
    /// Write a summary in Markdown, for a CI job's page
    #[arg(long, value_name = "FILE")]
    #[serde(with = "stored")]
    pub summary: Option<PathBuf>,
    /// Write the outcome and the duration for node_exporter's textfile collector
    #[arg(long, value_name = "FILE")]
    #[serde(with = "stored")]
    pub prometheus: Option<PathBuf>,
    /// Post the outcome as JSON. The URL is treated as a secret [env: REFIT_NOTIFY_URL]
    // Not parsed here, because clap would print a faulty one.
    #[arg(long, value_name = "URL")]
    pub notify_url: Option<String>,
}

impl PipelineFlags {
    /// Takes `--notify-url` from its variable, unless the flag was given.
    pub fn read_environment(&mut self) {
        let variable = || Some(env::var_os("REFIT_NOTIFY_URL")?.to_string_lossy().into_owned());
        self.notify_url = self.notify_url.take().or_else(variable);
    }
}

fn parse_lock_name(name: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.@".contains(c);
    if (1..=100).contains(&name.len()) && name.chars().all(is_plain) {
        Ok(name.to_owned())
    } else {
        Err("expected up to 100 letters, digits, dots, dashes, underscores and @")
    }
}

fn parse_deadline(text: &str) -> Result<Duration, &'static str> {
    let after = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    after.map_err(|_| "expected a duration, such as 90m or 1h30m")
}
