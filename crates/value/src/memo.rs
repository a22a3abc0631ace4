//! What has been worked out from a list or dict, kept with it. A list that is built up shares its
//! items with each earlier stage, so they need not be gone through again.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Value;

impl Value {
    pub fn memo(&self) -> Option<&Memo> {
        match self {
            Self::List(items) => Some(items.memo()),
            Self::Map(map) => Some(map.memo()),
            _ => None,
        }
    }
}

/// A copy starts empty, and any change empties it.
#[derive(Default)]
pub struct Memo {
    /// For the limits of templates.
    pub extent: Remembered,
    /// For the journal.
    pub digest: Remembered,
}

impl Clone for Memo {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for Memo {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("..")
    }
}

/// A number. Zero is not remembered.
#[derive(Default)]
pub struct Remembered(AtomicU64);

impl Remembered {
    pub fn get(&self) -> Option<u64> {
        Some(self.0.load(Ordering::Relaxed)).filter(|number| *number != 0)
    }

    pub fn set(&self, number: u64) {
        self.0.store(number, Ordering::Relaxed);
    }
}
