//! `refit report`: writes a run as one HTML page.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::plain;
use crate::record::history::PastRun;
use crate::record::{overwrite_private_file, report, state_dir};
use crate::source::Diagnostic;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// `last`, the start of a run's id, or the path of a run folder
    #[arg(default_value = "last")]
    run: String,
    /// Where to write the page; `-` is standard output [default: report.html in the run folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let run = PastRun::find(&state_dir()?, &self.run)?;
        let page = report::html(&run)?;
        let path = self.output.unwrap_or_else(|| run.path.join("report.html"));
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
