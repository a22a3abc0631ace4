use std::ops::{Deref, DerefMut};

use super::{Memo, Value};

/// The items of a list.
#[derive(Clone, Debug, Default)]
pub struct List {
    items: Vec<Value>,
    /// See [`Value::spelling`]. Any change drops it.
    pub(super) spelling: Option<std::sync::Arc<str>>,
    memo: Memo,
}

impl List {
    pub fn memo(&self) -> &Memo {
        &self.memo
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self { items, ..Self::default() }
    }
}

impl Deref for List {
    type Target = Vec<Value>;

    fn deref(&self) -> &Self::Target {
        &self.items
    }
}

impl DerefMut for List {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.spelling = None;
        self.memo = Memo::default();
        &mut self.items
    }
}
