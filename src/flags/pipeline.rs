//! The flags of a run that nobody watches.

use std::path::PathBuf;
use std::time::Duration;

use refit_config::schedule::{Deadline, Window};
use refit_engine::Slice;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Pipelines")]
pub struct PipelineFlags {
    /// Do not start while another run on this machine holds this lock
    #[arg(long, value_name = "NAME", value_parser = parse_lock_name)]
    pub lock: Option<String>,
    /// Start no batch outside these hours, such as 'Sat 02:00-06:00 Europe/Stockholm'
    #[arg(long, value_name = "HOURS")]
    pub window: Option<Window>,
    /// Start no batch after this long, such as 90m
    #[arg(long, value_name = "DURATION", value_parser = parse_deadline)]
    pub deadline: Option<Deadline>,
    /// Exit with 10 if anything changed, or with --check would change
    #[arg(long)]
    pub fail_on_change: bool,
    /// Run only the Kth of N shares of the hosts
    #[arg(long, value_name = "K/N")]
    pub slice: Option<Slice>,
    /// Write each task's result on each host as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write a summary in Markdown, for a CI job's page
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
    /// Write the outcome and the duration for node_exporter's textfile collector
    #[arg(long, value_name = "FILE")]
    pub prometheus: Option<PathBuf>,
    /// Post the outcome as JSON. The URL is treated as a secret
    // Not parsed here, because clap would print a faulty one.
    #[arg(long, value_name = "URL", env = "REFIT_NOTIFY_URL", hide_env_values = true)]
    pub notify_url: Option<String>,
    /// What is run, for the outputs of a run that is refused before it starts.
    #[arg(skip)]
    pub playbooks: Vec<String>,
}

fn parse_lock_name(name: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.@".contains(c);
    if (1..=100).contains(&name.len()) && name.chars().all(is_plain) {
        Ok(name.to_owned())
    } else {
        Err("expected up to 100 letters, digits, dots, dashes, underscores and @")
    }
}

fn parse_deadline(text: &str) -> Result<Deadline, &'static str> {
    let after = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    after.map(Deadline::from_now).map_err(|_| "expected a duration, such as 90m or 1h30m")
}
