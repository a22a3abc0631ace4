//! `refit logs`: prints what the tasks of a run printed.

use std::io::{self, BufWriter};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use refit_record::history::{Filter, HistoryError, LogReader, PastRun};
use refit_record::state_dir;
use refit_value::source::Diagnostic;

use super::plain;

const POLL: Duration = Duration::from_millis(100);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// `last`, the start of a run's id, or the path of a run folder
    #[arg(default_value = "last")]
    run: String,
    /// Only these hosts; `*` and `?` are wildcards
    #[arg(long, value_name = "HOSTS", value_delimiter = ',')]
    host: Vec<glob::Pattern>,
    /// Only tasks with this in their name, in any case
    #[arg(long, value_name = "TEXT")]
    task: Option<String>,
    /// Only why the run failed, and the tasks that failed, timed out or found their host unreachable
    #[arg(long)]
    failed: bool,
    /// Go on printing until the run ends
    #[arg(short, long)]
    follow: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        match self.print(&PastRun::find(&state_dir()?, &self.run)?) {
            Err(HistoryError::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {}
            printed => printed?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print(&self, run: &PastRun) -> Result<(), HistoryError> {
        let filter =
            Filter { hosts: self.host.clone(), task: self.task.clone(), failed: self.failed };
        let mut logs = LogReader::new(run, filter, BufWriter::new(io::stdout().lock()))?;
        // Asking first means that the last round sees all that the run wrote.
        while self.follow && run.is_running() {
            logs.catch_up()?;
            thread::sleep(POLL);
        }
        logs.catch_up()?;
        logs.finish()?;
        if !logs.printed_anything() {
            plain::note(&format!("No output of run {} matches.", run.id));
        }
        Ok(())
    }
}
