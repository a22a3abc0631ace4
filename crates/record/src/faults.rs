use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use refit_value::source::Diagnostic;

/// Remembers that part of the record was lost. The run goes on, since stopping halfway through a
/// change does more harm, but it must not end as a success.
#[derive(Default)]
pub struct Faults {
    first: OnceLock<String>,
    announced: OnceLock<()>,
}

impl Faults {
    pub fn check<T>(&self, path: &Path, outcome: io::Result<T>) -> Option<T> {
        let note = |error: &io::Error| {
            self.first.get_or_init(|| format!("cannot write {}: {error}", path.display()));
        };
        outcome.inspect_err(note).ok()
    }

    /// Tells the user of the first fault, once. It bypasses the console, which may be what failed.
    pub fn announce(&self, mask: impl FnOnce(&str) -> String) {
        if let Some(fault) = self.first.get()
            && self.announced.set(()).is_ok()
        {
            let fault = mask(fault);
            _ = writeln!(io::stderr(), "[ERROR]: {fault}; output is lost");
        }
    }

    pub fn verdict(&self) -> Result<(), Diagnostic> {
        self.first.get().map_or(Ok(()), |fault| {
            Err(Diagnostic::invalid(format!("the record of this run is incomplete: {fault}")))
        })
    }
}
