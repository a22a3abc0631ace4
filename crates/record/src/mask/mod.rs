//! Finds secrets by value and by shape, and replaces them.

mod forms;
mod patterns;
mod pieces;
mod stream;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::BuildError;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
pub(crate) use patterns::REACH;
use patterns::{Kind, Patterns, joined};
use refit_event::secret::{looks, shapes, values};
use refit_value::{Map, Value};
pub use stream::StreamMask;

use crate::journal::KEY_VARIABLE;

pub(crate) const MASK: &str = "********";
/// JSON readers refuse to nest much deeper than this.
const DEEPEST_VALUE: usize = 100;

/// The secrets in refit's environment. Lookups read it, and plugins and local commands inherit it.
pub fn in_environment() -> Vec<String> {
    let found = std::env::vars_os().flat_map(|(name, value)| {
        let text = value.to_string_lossy();
        let name = if name == KEY_VARIABLE { "secret".into() } else { name.to_string_lossy() };
        values::in_variable(&name, &text.as_ref().into())
    });
    found.collect()
}

/// The secrets of a run.
#[derive(Default)]
pub struct Secrets {
    known: Mutex<HashSet<String>>,
    masker: RwLock<Masker>,
}

impl Secrets {
    /// Adds secrets, and returns those that are new. It waits for writers that are using the old
    /// mask, so a scrub that follows finds all that they wrote.
    pub fn learn(&self, mut secrets: Vec<String>) -> Result<Vec<String>, BuildError> {
        secrets.retain(|secret| !looks::is_trivial(secret));
        if secrets.is_empty() {
            return Ok(secrets);
        }
        let mut known = self.known.lock();
        secrets.retain(|secret| known.insert(secret.clone()));
        if !secrets.is_empty() {
            let mut masker = self.masker().clone();
            masker.add(&secrets)?;
            *self.masker.write() = masker;
        }
        Ok(secrets)
    }

    /// Hold the guard until what it masked is written; scrubbing relies on that.
    pub fn masker(&self) -> RwLockReadGuard<'_, Masker> {
        self.masker.read()
    }

    /// Keeps every writer out while the guard lives.
    pub(crate) fn pause(&self) -> RwLockWriteGuard<'_, Masker> {
        self.masker.write()
    }
}

#[derive(Clone, Default)]
pub struct Masker {
    patterns: Patterns,
    count: usize,
    /// For the name of each play and task, what the user wrote for it. All copies share it.
    written_names: Arc<RwLock<HashMap<String, WrittenName>>>,
}

#[derive(Clone, Default)]
struct WrittenName {
    text: String,
    /// Of the `role : ` that it begins with.
    role_length: usize,
}

impl Masker {
    fn add(&mut self, secrets: &[String]) -> Result<(), BuildError> {
        let mut patterns = Vec::new();
        for secret in secrets {
            patterns.extend(forms::patterns(secret));
            // If it holds a secret that was known before, the run wrote it with that part masked.
            let remnant = self.replaced(secret.trim(), MASK);
            let remnant = remnant.filter(|rest| !looks::is_trivial(&rest.replace(MASK, "")));
            patterns.extend(remnant.map(|rest| (rest, Kind::Whole)));
        }
        self.count += secrets.len();
        self.patterns.add(patterns)
    }

    /// How many secrets it knows.
    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// Where the values that it knows are.
    pub(crate) fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        self.patterns.find(bytes)
    }

    fn find_with_shapes(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found = self.find(bytes);
        found.extend(shapes::find(bytes).into_iter().map(|shape| shape.range));
        joined(found)
    }

    pub fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        splice(bytes, &self.find_with_shapes(bytes), MASK)
    }

    pub fn text(&self, text: &str) -> String {
        self.replaced(text, MASK).unwrap_or_else(|| text.to_owned())
    }

    /// For what a callback prints, which may come from the environment or a file. The rest of it
    /// was masked before, and a shape or a weak password could match its own JSON or a host's name.
    pub(crate) fn without_known_secrets(&self, text: &str) -> String {
        let mut found = joined(self.find(text.as_bytes()));
        found.retain(|found| !text.get(found.clone()).is_some_and(looks::is_weak));
        spliced(text, &found, MASK).unwrap_or_else(|| text.to_owned())
    }

    /// Nothing if the text holds no secret.
    pub(crate) fn replaced(&self, text: &str, mask: &str) -> Option<String> {
        spliced(text, &self.find_with_shapes(text.as_bytes()), mask)
    }

    /// From now on, only what a template has put into this name is masked.
    pub(crate) fn note_name(&self, name: &str, written: &str, role_length: usize) {
        let written = WrittenName { text: written.to_owned(), role_length };
        self.written_names.write().insert(name.to_owned(), written);
    }

    /// For a name in the events of a run that is resumed, whose template is not known.
    pub(crate) fn note_earlier_name(&self, name: &str) {
        let is_weak = |found: Range<usize>| name.get(found).is_some_and(looks::is_weak);
        if self.find(name.as_bytes()).into_iter().all(is_weak) {
            self.note_name(name, name, 0);
        }
    }

    /// Masks the name of a play or a task. Nothing if it holds no secret.
    pub(crate) fn replaced_name(&self, name: &str, mask: &str) -> Option<String> {
        let WrittenName { text: written, role_length } = match self.written_names.read().get(name) {
            Some(written) if written.text == name => return None,
            written => written.cloned().unwrap_or_default(),
        };
        // With its role in front, `pgpass : Create a file` would have the shape of a password.
        let (role, own) = name.split_at_checked(role_length).unwrap_or(("", name));
        let mut found = self.find_with_shapes(own.as_bytes());
        found.retain(|found| !own.get(found.clone()).is_some_and(|it| written.contains(it)));
        // The events hold the masked name, and are masked again when a secret is learned. So that
        // name needs its template too.
        let masked = format!("{role}{}", spliced(own, &found, mask)?);
        self.note_name(&masked, &written, role_length);
        Some(masked)
    }

    pub(crate) fn name(&self, name: &str) -> String {
        self.replaced_name(name, MASK).unwrap_or_else(|| name.to_owned())
    }

    pub(crate) fn map(&self, map: &Map, mask: &str) -> Map {
        self.entries(map, mask, 0)
    }

    /// Masks the parts of a value before they are quoted.
    pub(crate) fn label(&self, value: &Value) -> String {
        self.value(value, MASK, 0).to_string()
    }

    fn entries(&self, map: &Map, mask: &str, depth: usize) -> Map {
        let mut out = Map::new();
        for (key, value) in map.iter() {
            // A key is a name, in which a weak password is a word like any other.
            let is_name = key.as_str().is_some_and(looks::is_weak);
            let mut key = if is_name { key.clone() } else { self.value(key, mask, depth) };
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
            Value::List(items) => return self.items(items, mask, depth + 1),
            Value::Map(map) => return self.entries(map, mask, depth + 1).into(),
            other => self.replaced(&other.to_string(), mask),
        };
        masked.map_or_else(|| value.clone(), Value::from)
    }

    /// A list of texts may be a command's words or an output's lines, and a secret may span several.
    fn items(&self, items: &[Value], mask: &str, depth: usize) -> Value {
        let Some(texts) = items.iter().map(Value::as_str).collect::<Option<Vec<_>>>() else {
            return items.iter().map(|item| self.value(item, mask, depth)).collect();
        };
        let mut found = self.find_with_shapes(texts.join("\n").as_bytes());
        found.extend(self.find(texts.join(" ").as_bytes()));
        let (found, mut start) = (joined(found), 0);
        let masked = texts.iter().zip(items).map(|(text, item)| {
            let (from, to) = (start, start + text.len());
            start = to + 1;
            let later = found[found.partition_point(|it| it.end <= from)..].iter();
            let inside: Vec<_> = (later.take_while(|it| it.start < to))
                .map(|it| it.start.max(from) - from..it.end.min(to) - from)
                .collect();
            spliced(text, &inside, mask).map_or_else(|| item.clone(), Value::from)
        });
        masked.collect()
    }
}

fn spliced(text: &str, secrets: &[Range<usize>], mask: &str) -> Option<String> {
    // A piece of a long secret may end inside a character.
    (!secrets.is_empty())
        .then(|| String::from_utf8_lossy(&splice(text.as_bytes(), secrets, mask)).into_owned())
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
