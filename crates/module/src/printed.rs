//! A command's output in its result. Incomplete output becomes a value that is an error to read, so
//! that no playbook acts on half of it.

use refit_host::{Exit, Shortfall};
use refit_template::split_lines;
use refit_value::bytes::to_text;
use refit_value::{Map, Value};

/// The most of one stream that a result holds. The log has all of it.
const MOST_BYTES: usize = 32 << 20;
/// The most that the console shows of a failure, if no task reads it.
const MOST_SHOWN: usize = 1 << 20;
/// The most that is kept although nothing reads it, in case `register` is added before a resume.
const MOST_UNREAD: usize = 64 << 10;

/// Whether the rest of the run reads a command's output from its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputUse {
    Read,
    ReadIfFailed,
    Unread,
}

/// Why a stream is incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Partial {
    #[error("it is over 32 MiB, so only the log has it; send it to a file on the node")]
    TooLong,
    #[error("it is long and its task had no `register`, so it was not kept")]
    Unread,
    #[error("{0}")]
    OnNode(Shortfall),
}

/// Collects one stream.
pub struct Printed {
    bytes: Result<Vec<u8>, Partial>,
    output_use: OutputUse,
}

impl Printed {
    pub fn new(output_use: OutputUse) -> Self {
        Self { bytes: Ok(Vec::new()), output_use }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let Ok(kept) = &mut self.bytes else { return };
        match kept.len() + bytes.len() {
            length if length > MOST_BYTES => self.bytes = Err(Partial::TooLong),
            length if length > MOST_SHOWN && self.output_use == OutputUse::Unread => {
                self.bytes = Err(Partial::Unread);
            }
            _ => kept.extend_from_slice(bytes),
        }
    }

    pub fn finish(self, exit: Option<&Exit>) -> (String, Option<Partial>) {
        let has_succeeded = exit.is_some_and(|exit| exit.success() && !exit.timed_out);
        let is_unread = has_succeeded && self.output_use != OutputUse::Read;
        match self.bytes {
            Ok(bytes) if is_unread && bytes.len() > MOST_UNREAD => {
                (String::new(), Some(Partial::Unread))
            }
            Ok(bytes) => (into_text(bytes), exit.and_then(|it| it.shortfall).map(Partial::OnNode)),
            Err(why) => (String::new(), Some(why)),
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
