//! Finds secrets by value, and replaces them.

mod forms;
mod patterns;
mod stream;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::BuildError;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use patterns::LONGEST_PATTERN;
use patterns::Patterns;
pub use stream::StreamMask;

use crate::value::{Map, Value};

pub const MASK: &str = "********";
/// JSON readers refuse to nest much deeper than this.
const DEEPEST_VALUE: usize = 100;

/// The secrets of a run.
#[derive(Default)]
pub struct Secrets {
    known: Mutex<HashSet<Box<str>>>,
    masker: RwLock<Masker>,
}

impl Secrets {
    /// Returns whether the secret is new. By then, all that was masked without it is written.
    pub fn learn(&self, secret: &str) -> Result<bool, BuildError> {
        if forms::is_trivial(secret) {
            return Ok(false);
        }
        let mut known = self.known.lock();
        if known.contains(secret) {
            return Ok(false);
        }
        let mut masker = self.masker().clone();
        masker.add(secret)?;
        *self.masker.write() = masker;
        Ok(known.insert(secret.into()))
    }

    /// Hold the guard until what it masked is written; scrubbing relies on that.
    pub fn masker(&self) -> RwLockReadGuard<'_, Masker> {
        self.masker.read()
    }

    /// Keeps every writer out while the guard lives.
    pub fn pause(&self) -> RwLockWriteGuard<'_, Masker> {
        self.masker.write()
    }
}

#[derive(Clone, Default)]
pub struct Masker {
    patterns: Patterns,
    count: usize,
}

impl Masker {
    fn add(&mut self, secret: &str) -> Result<(), BuildError> {
        let mut spellings = forms::spellings(secret);
        // If it holds a secret that was known before, the run wrote it with that part masked.
        let remnant = self.replaced(secret.trim(), MASK);
        spellings.extend(remnant.filter(|rest| !forms::is_trivial(&rest.replace(MASK, ""))));
        self.count += 1;
        self.patterns.add(spellings)
    }

    /// How many secrets it knows.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        self.patterns.find(bytes)
    }

    pub fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        splice(bytes, &self.find(bytes), MASK)
    }

    pub fn text(&self, text: &str) -> String {
        self.replaced(text, MASK).unwrap_or_else(|| text.to_owned())
    }

    /// Nothing if the text holds no secret.
    pub fn replaced(&self, text: &str, mask: &str) -> Option<String> {
        let found = self.find(text.as_bytes());
        // A piece of a long secret may end inside a character.
        (!found.is_empty())
            .then(|| String::from_utf8_lossy(&splice(text.as_bytes(), &found, mask)).into_owned())
    }

    pub fn map(&self, map: &Map, mask: &str) -> Map {
        self.entries(map, mask, 0)
    }

    fn entries(&self, map: &Map, mask: &str, depth: usize) -> Map {
        let mut out = Map::new();
        for (key, value) in map.iter() {
            let mut key = self.value(key, mask, depth);
            // Two secret keys must not collapse into one entry.
            if out.contains_key(&key) {
                key = format!("{key}{}", out.len()).into();
            }
            out.set(key, self.value(value, mask, depth));
        }
        out
    }

    fn value(&self, value: &Value, mask: &str, depth: usize) -> Value {
        let masked = match value {
            Value::Null | Value::Bool(_) => None,
            Value::Str(text) => self.replaced(text, mask),
            Value::List(_) | Value::Map(_) if depth >= DEEPEST_VALUE => {
                Some(self.text(&value.to_string()))
            }
            Value::List(items) => {
                return items.iter().map(|item| self.value(item, mask, depth + 1)).collect();
            }
            Value::Map(map) => return self.entries(map, mask, depth + 1).into(),
            other => self.replaced(&other.to_string(), mask),
        };
        masked.map_or_else(|| value.clone(), Value::from)
    }
}

fn splice(bytes: &[u8], secrets: &[Range<usize>], mask: &str) -> Vec<u8> {
    let mut out = Vec::with_capacity(bytes.len());
    let mut done = 0;
    for secret in secrets {
        out.extend_from_slice(&bytes[done..secret.start]);
        out.extend_from_slice(mask.as_bytes());
        done = secret.end;
    }
    out.extend_from_slice(&bytes[done..]);
    out
}
