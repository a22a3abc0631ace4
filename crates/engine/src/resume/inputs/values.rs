//! The digests of large lists and dicts, which task after task may read.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use refit_value::Value;

use crate::resume::format::digest;

type Container = Weak<dyn Any + Send + Sync>;

/// By address. The weak pointer keeps the address from being used again, and a value from being
/// changed in place, but does not keep its content in memory.
#[derive(Default)]
pub struct ValueDigests(Mutex<HashMap<usize, (Container, u64)>>);

impl ValueDigests {
    pub fn of(&self, value: Value) -> u64 {
        let container: Container = match &value {
            Value::List(items) if value.is_large() => Arc::downgrade(items) as _,
            Value::Map(map) if value.is_large() => Arc::downgrade(map) as _,
            _ => return digest(&[value]),
        };
        let address = container.as_ptr().addr();
        if let Some((_, known)) = self.0.lock().get(&address) {
            return *known;
        }
        let (found, mut known) = (digest(&[value]), self.0.lock());
        if known.len() == known.capacity() {
            known.retain(|_, (container, _)| container.strong_count() > 0);
            let alive = known.len();
            known.reserve(alive);
        }
        known.insert(address, (container, found));
        found
    }
}
