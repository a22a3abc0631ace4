//! `refit runs`: lists and prunes run folders.

use std::fs;
use std::process::ExitCode;

use chrono::{Local, TimeDelta, Utc};
use refit_record::history::{PastRun, RunState, Summary};
use refit_record::words::{duration, harmless};
use refit_record::{Format, state_dir};
use refit_value::source::Diagnostic;

use super::plain;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How to print the runs
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Delete old runs, and list them. A running run is never deleted
    Prune(Prune),
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("rule").required(true).multiple(true))]
struct Prune {
    /// Delete only runs that began longer ago than this, such as 30d, 12h or 90m
    #[arg(long, value_name = "AGE", value_parser = parse_age, group = "rule")]
    older_than: Option<TimeDelta>,
    /// Spare this many of the newest runs
    #[arg(long, value_name = "COUNT", group = "rule")]
    keep: Option<usize>,
    /// List them, but delete nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let mut runs = Vec::new();
        for run in PastRun::all(&state_dir()?)? {
            // One damaged folder must not hide the others.
            match run.summary() {
                Ok(summary) => runs.push((run, summary)),
                Err(error) => plain::note(&format!("warning: {error}")),
            }
        }
        if let Some(Action::Prune(prune)) = &self.action {
            prune.apply(&mut runs)?;
        }
        let summaries: Vec<_> = runs.into_iter().map(|(_, summary)| summary).collect();
        let text = match self.format {
            Format::Json => format!("{:#}\n", serde_json::json!({ "runs": summaries })),
            Format::Text if !summaries.is_empty() => table(&summaries),
            Format::Text if self.action.is_some() => String::new(),
            Format::Text => "No runs.\n".to_owned(),
        };
        plain::print(harmless(&text).as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Prune {
    /// Leaves in `runs` those that it deleted.
    fn apply(&self, runs: &mut Vec<(PastRun, Summary)>) -> Result<(), Diagnostic> {
        runs.truncate(runs.len().saturating_sub(self.keep.unwrap_or(0)));
        runs.retain(|(_, summary)| {
            summary.outcome != RunState::Running
                && self.older_than.is_none_or(|age| Utc::now() - summary.started > age)
        });
        if !self.dry_run {
            for (run, _) in &*runs {
                fs::remove_dir_all(&run.path).map_err(|error| {
                    Diagnostic::invalid(format!("cannot delete {}: {error}", run.path.display()))
                })?;
            }
        }
        let verb = if self.dry_run { "Would delete" } else { "Deleted" };
        plain::note(&format!("{verb} {} of the runs.", runs.len()));
        Ok(())
    }
}

fn table(runs: &[Summary]) -> String {
    let mut rows = vec![["RUN", "OUTCOME", "STARTED", "TOOK", "PLAYBOOKS"].map(String::from)];
    for run in runs {
        let started = run.started.with_timezone(&Local).format("%F %R").to_string();
        let check = if run.check { " (check)" } else { "" };
        let slice = run.slice.map(|slice| format!(" (slice {slice})")).unwrap_or_default();
        let playbooks = run.playbooks.join(" ") + check + &slice;
        let (outcome, took) = (run.outcome.word().into(), duration(run.elapsed_ms));
        rows.push([run.id.clone(), outcome, started, took, playbooks]);
    }
    plain::table(rows).join("\n") + "\n"
}

fn parse_age(text: &str) -> Result<TimeDelta, &'static str> {
    let age = humantime::parse_duration(text).ok().and_then(|age| TimeDelta::from_std(age).ok());
    age.ok_or("expected a time such as 30d, 12h or 1h30m")
}
