//! Output for the commands that run no playbook, and so have no run folder. Only their warnings and
//! errors are masked.

use std::io::{self, Write};
use std::sync::LazyLock;

use refit_config::Config;
use refit_event::{Event, Sink};
use refit_record::mask::{Secrets, in_environment};
use refit_value::source::Diagnostic;

/// Made on first use, so a command that has nothing to say pays nothing.
static SECRETS: LazyLock<Secrets> = LazyLock::new(|| {
    let secrets = Secrets::default();
    drop(secrets.learn(in_environment()));
    secrets
});

/// Prints warnings on standard error.
pub struct Warnings;

impl Sink for Warnings {
    fn emit(&self, event: Event<'_>) {
        if let Event::Diagnostic(warning) = event {
            note(&self.mask(&format!("warning: {warning:#}")));
        }
    }

    fn learn_secrets(&self, secrets: Vec<String>) {
        // It fails only past billions of patterns.
        drop(SECRETS.learn(secrets));
    }

    fn mask(&self, text: &str) -> String {
        SECRETS.masker().text(text)
    }
}

pub fn load_config() -> Result<Config, Diagnostic> {
    let config = Config::load()?;
    config.warnings.iter().for_each(|warning| Warnings.emit(Event::Diagnostic(warning)));
    Ok(config)
}

/// A line on standard error. If that is closed, there is nobody left to tell.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
pub fn print(bytes: &[u8]) -> Result<(), Diagnostic> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::invalid(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Lines whose columns are aligned.
pub fn table<const N: usize>(rows: Vec<[String; N]>) -> Vec<String> {
    let mut widths = [0; N];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = widths[column].max(cell.chars().count() + 2);
    }
    let line = |row: [String; N]| {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.concat().trim_end().to_owned()
    };
    rows.into_iter().map(line).collect()
}
