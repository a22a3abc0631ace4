//! `refit report`: writes a run, or several, as one HTML page.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use refit_record::history::PastRun;
use refit_record::{overwrite_private_file, report, state_dir};
use refit_value::source::Diagnostic;

use super::plain;

const NAME: &str = "report.html";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// `last`, the start of a run's id, or the path of a run folder. Several are merged
    #[arg(default_value = "last", value_name = "RUN")]
    runs: Vec<String>,
    /// Where to write the page; `-` is standard output [default: report.html in the run folder, or here for several runs]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let state = state_dir()?;
        let runs = self.runs.iter().map(|name| PastRun::find(&state, name));
        let mut runs = runs.collect::<Result<Vec<_>, _>>()?;
        let mut seen = HashSet::new();
        runs.retain(|run| seen.insert(run.path.canonicalize().ok()));
        let report::Page { html: page, gap } = report::merged(&runs)?;
        gap.iter().for_each(|gap| plain::note(&format!("warning: {gap}")));
        let path = self.output.unwrap_or_else(|| match &runs[..] {
            [run] => run.path.join(NAME),
            _ => NAME.into(),
        });
        if path == Path::new("-") {
            plain::print(page.as_bytes())?;
        } else {
            let file = overwrite_private_file(&path);
            file.and_then(|mut file| file.write_all(page.as_bytes())).map_err(|error| {
                Diagnostic::invalid(format!("cannot write {}: {error}", path.display()))
            })?;
            plain::print(format!("{}\n", path.display()).as_bytes())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
