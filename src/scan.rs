//! `refit scan`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use refit_config::vault::Files;
use refit_kube::preflight::saved::{Scan, files_below};
use refit_kube::preflight::{Judge, Minor, Report, Rules, Severity, Span, Waivers};
use refit_record::Format;
use refit_value::source::{Diagnostic, Source};

use super::flags::VaultFlags;
use super::plain::{self, Warnings};

const BLOCKED: u8 = 1;
/// As for a mistake in the flags: the answer is not known.
const NOT_CHECKED: u8 = 2;
const STANDARD_INPUT: &str = "<stdin>";

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders of YAML or JSON manifests; `-` is standard input
    #[arg(value_name = "PATH", default_value = "-")]
    paths: Vec<PathBuf>,
    /// The Kubernetes version that they must work with, such as 1.34
    #[arg(long, value_name = "VERSION", value_parser = version)]
    target: Minor,
    /// The version that the cluster runs now. What it lacks already then only warns
    #[arg(long, value_name = "VERSION", value_parser = version)]
    from: Option<Minor>,
    /// A file or folder of further rules. May be repeated
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    /// A rule, or a finding's id, that does not block. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    waive: Vec<String>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    vault: VaultFlags,
}

/// YAML reads an unquoted 1.30 as 1.3, against which every manifest would pass.
fn version(text: &str) -> Result<Minor, String> {
    match text.parse::<Minor>().map_err(|error| error.to_string())? {
        minor @ Minor(1..=9) => Err(format!(
            "Kubernetes {minor} is older than the rules. For {minor}0, put it in quotes: YAML drops \
             a number's last zero"
        )),
        Minor(0) => Err("Kubernetes 1.0 is older than the rules".to_owned()),
        minor => Ok(minor),
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let code = self.scan().unwrap_or_else(|error| {
            plain::note(&format!("error: {error:#}"));
            NOT_CHECKED
        });
        Ok(code.into())
    }

    fn scan(&self) -> Result<u8, Diagnostic> {
        let span = Span { from: self.from, target: self.target };
        if span.from > Some(span.target) {
            return Err(Diagnostic::invalid("--from is a later version than --target"));
        }
        let files = self.vault.files(&plain::load_config()?, Arc::new(Warnings))?;
        let rules = Rules::load(&self.rules, &files)?;
        let waivers = Waivers::new(&self.waive, &rules)?;

        let judge = Judge::new(&rules, span);
        let mut scan = Scan::new(&judge);
        self.paths.iter().for_each(|path| read(&mut scan, path, &files));
        let objects = scan.objects;
        let report = Report::new(span, scan.finish(), &waivers);

        let printed = match self.format {
            Format::Text => {
                let noun = if objects == 1 { "object" } else { "objects" };
                format!("{} in {objects} {noun}\n", report.text(usize::MAX))
            }
            Format::Json => {
                let mut json = report.json();
                json["objects"] = objects.into();
                format!("{json:#}\n")
            }
        };
        plain::print(printed.as_bytes())?;
        Ok(match (report.count(Severity::Error), report.count(Severity::Blocker)) {
            (0, 0) => 0,
            (0, _) => BLOCKED,
            _ => NOT_CHECKED,
        })
    }
}

/// A file that cannot be read is a finding, and the others are still scanned.
fn read(scan: &mut Scan<'_>, path: &Path, files: &Files) {
    let (before, mut errors) = (scan.objects, Vec::new());
    let is_piped = path == Path::new("-");
    let path = if is_piped { Path::new(STANDARD_INPUT) } else { path };
    match files_below(path) {
        Ok(found) => errors.extend(found.iter().flat_map(|file| {
            let source = if is_piped { standard_input() } else { files.source(file) };
            let wrong = source.map_or_else(|error| vec![error], |source| scan.read(&source));
            wrong.into_iter().map(move |error| (Files::discreet(file, error), file.clone()))
        })),
        Err(error) => errors.push((error, path.to_owned())),
    }
    if errors.is_empty() && scan.objects == before {
        scan.note_empty(path);
    }
    errors.iter().for_each(|(error, file)| scan.note_unreadable(file, error));
}

fn standard_input() -> Result<Arc<Source>, Diagnostic> {
    let mut bytes = Vec::new();
    (io::stdin().read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::invalid(format!("cannot read standard input: {error}")))?;
    Source::decode(Path::new(STANDARD_INPUT), bytes)
}
