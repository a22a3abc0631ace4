//! The errors and warnings of a survey.

use indexmap::IndexMap;
use refit_value::source::{Diagnostic, Position};

/// Each is kept once, however many plays or includes lead to it.
#[derive(Default)]
pub struct Findings(IndexMap<String, Diagnostic>);

impl Findings {
    pub fn add(&mut self, finding: Diagnostic) {
        let place = finding.position.as_ref().map(Position::to_string).unwrap_or_default();
        self.0.entry(format!("{place} {}", finding.message)).or_insert(finding);
    }

    pub fn into_vec(self) -> Vec<Diagnostic> {
        self.0.into_values().collect()
    }
}
