use std::ops::{Deref, DerefMut};

use indexmap::IndexMap;

use super::{Memo, Value};

/// A dict in insertion order. Keys are any value, as in YAML; `get("name")` takes plain text.
#[derive(Clone, Debug, Default)]
pub struct Map {
    entries: IndexMap<Value, Value>,
    /// See [`Value::spelling`]. Any change drops it.
    pub(super) spelling: Option<std::sync::Arc<str>>,
    memo: Memo,
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.entries == other.entries
    }
}

impl Eq for Map {}

/// Builds a [`Map`]: `map! { "rc" => 0, "stdout" => text }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::Map::new()$(.with($key, $value))*
    };
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn set(&mut self, key: impl Into<Value>, value: impl Into<Value>) {
        self.insert(key.into(), value.into());
    }

    pub fn with(mut self, key: impl Into<Value>, value: impl Into<Value>) -> Self {
        self.set(key, value);
        self
    }

    /// Removes an entry and keeps the order of the rest.
    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.shift_remove(key)
    }

    /// Adds all of `other`, whose entries win.
    pub fn update(&mut self, other: &Self) {
        self.extend(other.iter().map(|(key, value)| (key.clone(), value.clone())));
    }

    /// Like [`Self::update`], but maps on both sides are merged too.
    pub fn merge(&mut self, other: &Self) {
        for (key, value) in other.iter() {
            match (self.get_mut(key), value) {
                (Some(Value::Map(ours)), Value::Map(theirs)) => {
                    std::sync::Arc::make_mut(ours).merge(theirs);
                }
                _ => self.set(key.clone(), value.clone()),
            }
        }
    }

    pub fn memo(&self) -> &Memo {
        &self.memo
    }

    /// The entries whose key is text.
    pub fn named(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.iter().filter_map(|(key, value)| Some((key.as_str()?, value)))
    }
}

impl Deref for Map {
    type Target = IndexMap<Value, Value>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl DerefMut for Map {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.spelling = None;
        self.memo = Memo::default();
        &mut self.entries
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value.into()));
        Self { entries: entries.collect(), ..Self::default() }
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}
