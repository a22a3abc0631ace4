//! Limits on nesting, and on how much anchors and aliases may copy.

use super::{Kind, Node};
use crate::Value;
use crate::source::Diagnostic;

const MAX_DEPTH: usize = 128;
const MAX_COPIED_VALUES: usize = 1_000_000;
/// Longer text counts as several values.
const BYTES_A_VALUE: usize = 64;

pub fn check_depth(depth: usize) -> Result<(), Diagnostic> {
    if depth > MAX_DEPTH {
        let message = format!("lists and maps nest past the limit of {MAX_DEPTH} levels");
        return Err(Diagnostic::past_limit(message));
    }
    Ok(())
}

/// Counts what the anchors and aliases of one file have copied.
#[derive(Default)]
pub struct Copies(usize);

impl Copies {
    /// A copy of `node`, which must also fit under the nesting limit when placed at `depth`.
    pub fn of(&mut self, node: &Node, depth: usize) -> Result<Node, Diagnostic> {
        self.0 += weight(node, depth)?;
        if self.0 > MAX_COPIED_VALUES {
            return Err(Diagnostic::past_limit(format!(
                "the aliases of this file expand past the limit of {MAX_COPIED_VALUES} values or {} MB",
                MAX_COPIED_VALUES * BYTES_A_VALUE / 1_000_000
            )));
        }
        Ok(node.clone())
    }
}

fn weight(node: &Node, depth: usize) -> Result<usize, Diagnostic> {
    check_depth(depth)?;
    let below: Result<usize, _> = match &node.kind {
        Kind::Scalar(Value::Vault(written)) => Ok(written.text.len() / BYTES_A_VALUE),
        Kind::Scalar(value) => Ok(value.as_str().map_or(0, |text| text.len() / BYTES_A_VALUE)),
        Kind::List(items) => items.iter().map(|item| weight(item, depth + 1)).sum(),
        Kind::Map(entries) => {
            let entry = |(key, value): &(Node, Node)| {
                Ok(weight(key, depth + 1)? - 1 + weight(value, depth + 1)?)
            };
            entries.iter().map(entry).sum()
        }
    };
    Ok(below? + 1)
}
