//! A command's output in its result. Incomplete output becomes a value that is an error to read, so
//! that no playbook acts on half of it.

use refit_host::Shortfall;
use refit_template::split_lines;
use refit_value::bytes::to_text;
use refit_value::{Map, Value};

/// The most of one stream that a result holds. The log has all of it.
const MOST_BYTES: usize = 32 << 20;

/// Why a stream is incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Partial {
    #[error("it is over 32 MiB, so only the log has it; send it to a file on the node")]
    TooLong,
    #[error("{0}")]
    OnNode(Shortfall),
}

/// Collects one stream.
pub struct Printed(Option<Vec<u8>>);

impl Printed {
    pub fn new() -> Self {
        Self(Some(Vec::new()))
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.take_if(|kept| kept.len() + bytes.len() > MOST_BYTES);
        if let Some(kept) = &mut self.0 {
            kept.extend_from_slice(bytes);
        }
    }

    pub fn finish(self, shortfall: Option<Shortfall>) -> (String, Option<Partial>) {
        match self.0 {
            Some(bytes) => (into_text(bytes), shortfall.map(Partial::OnNode)),
            None => (String::new(), Some(Partial::TooLong)),
        }
    }
}

pub fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| to_text(error.as_bytes()))
}

/// Adds the stream `name` and its lines to a result.
pub fn describe(values: &mut Map, name: &str, text: &str, partial: Option<Partial>) {
    let (text, lines) = match partial {
        None => (text.into(), lines(text)),
        Some(why) => {
            // A template is rendered only when it is read, so `rc` stays usable. Leaving the value
            // undefined would not do, because `default` would hide that.
            let refusal = format!("{{{{ _refit_fail('`{name}` is not whole: {why}') }}}}");
            values.set("output_truncated", true);
            let refusal = Value::written(refusal, None);
            (refusal.clone(), refusal)
        }
    };
    values.set(name, text);
    values.set(format!("{name}_lines"), lines);
}

pub fn lines(text: &str) -> Value {
    split_lines(text, false).into_iter().collect()
}
