//! The large values in results that a host's next result mostly repeats. Each is stored as a
//! [`Change`] from the one that the host's notes last had in the same [`Slot`].

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_value::{Text, Value};
use serde::{Deserialize, Serialize};

use super::change::Change;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Slot {
    /// A variable that the step sets.
    Variable(String),
    /// `ansible_loop`, which has all the items.
    LoopDetails,
    /// A variable that the step sets on its delegate. All hosts that do so share the slot.
    DelegatesVariable(String),
}

pub type Changes = Vec<(Slot, Change)>;

/// The last value that this invocation has written to each slot of each host.
#[derive(Default)]
pub struct RevisionWriter {
    last: Mutex<HashMap<(Text, Slot), Value>>,
    /// Held from the change of a shared slot until it is written.
    pub turn: Mutex<()>,
}

impl RevisionWriter {
    /// The change has to be written before the slot's next one, or else [`Self::forget`] called.
    pub fn change(&self, host: &Text, slot: &Slot, value: &Value) -> Change {
        let old = self.last.lock().insert((host.clone(), slot.clone()), value.clone());
        Change::between(&old.unwrap_or_default(), value)
    }

    pub fn forget(&self, host: &Text) {
        self.last.lock().retain(|(owner, _), _| owner != host);
    }
}

/// Reads the changes in the order that they were written.
#[derive(Default)]
pub struct RevisionReader(HashMap<(String, Slot), Arc<Mutex<Chain>>>);

impl RevisionReader {
    pub fn add(&mut self, host: &str, slot: &Slot, change: Change) -> Revision {
        let chain = self.0.entry((host.to_owned(), slot.clone())).or_default();
        if matches!(change, Change::Whole(_)) {
            *chain = Arc::default();
        }
        let changes = &mut chain.lock().changes;
        changes.push(change);
        Revision { chain: Arc::clone(chain), length: changes.len() }
    }
}

/// A whole value and the changes after it.
#[derive(Default)]
struct Chain {
    changes: Vec<Change>,
    /// What the first `applied` of them give. Revisions are mostly asked for in order.
    value: Value,
    applied: usize,
}

/// A value that is built only when it is needed, since all of them together may not fit in memory.
#[derive(Clone)]
pub struct Revision {
    chain: Arc<Mutex<Chain>>,
    length: usize,
}

impl Revision {
    pub fn value(&self) -> Value {
        let Chain { changes, value, applied } = &mut *self.chain.lock();
        let from = if *applied <= self.length { *applied } else { 0 };
        changes[from..self.length].iter().for_each(|change| change.apply(value));
        *applied = self.length;
        value.clone()
    }
}
