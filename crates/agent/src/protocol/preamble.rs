//! Input that many commands share, and that crosses a connection only once.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// One line of a command's preamble, with its line break.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    /// The same id always stands for the same text.
    pub id: u64,
    pub text: Arc<str>,
}

/// The parts that have crossed a connection. Each end keeps one, and passes commands through it in the order in which
/// they travel.
#[derive(Default)]
pub struct KnownParts(HashMap<u64, Arc<str>>);

impl KnownParts {
    /// Leaves out the text that the other end has.
    pub fn shorten(&self, preamble: &[Part]) -> Vec<Part> {
        let shorten = |part: &Part| Part {
            id: part.id,
            text: if self.0.contains_key(&part.id) { Arc::default() } else { part.text.clone() },
        };
        preamble.iter().map(shorten).collect()
    }

    /// Notes the new parts, and puts back the text of the others.
    pub fn complete(&mut self, preamble: &mut [Part]) {
        for part in preamble {
            part.text = Arc::clone(self.0.entry(part.id).or_insert_with(|| Arc::clone(&part.text)));
        }
    }
}
