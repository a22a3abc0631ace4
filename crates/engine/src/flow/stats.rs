//! The statistics that tasks set, which are shown after the recap.

use parking_lot::Mutex;
use refit_module::Stats;
use refit_value::{Map, Value};

/// By host, and for the whole run under `_run`.
#[derive(Default)]
pub struct RunStats(Mutex<Map>);

impl RunStats {
    pub fn add<'h>(&self, stats: &Stats, hosts: impl Iterator<Item = &'h str>) {
        let owners: Vec<&str> = if stats.per_host { hosts.collect() } else { vec!["_run"] };
        let mut all = self.0.lock();
        for owner in owners {
            let mut own = all.get(owner).and_then(Value::as_map).cloned().unwrap_or_default();
            for (name, new) in stats.data.named() {
                let old = own.get(name).filter(|_| stats.aggregate);
                own.set(name, old.map_or_else(|| new.clone(), |old| sum(old, new)));
            }
            all.set(owner, own);
        }
    }

    pub fn to_map(&self) -> Map {
        self.0.lock().clone()
    }
}

fn sum(old: &Value, new: &Value) -> Value {
    if let (Some(old), Some(new)) = (old.as_integer(), new.as_integer()) {
        return (old + new).into();
    }
    match (old, new) {
        (Value::Float(old), Value::Float(new)) => (old + new).into(),
        (Value::Str(old), Value::Str(new)) => format!("{old}{new}").into(),
        (Value::List(old), Value::List(new)) => old.iter().chain(new.iter()).collect(),
        (Value::Map(old), Value::Map(new)) => {
            let mut merged = Map::clone(old);
            merged.merge(new);
            merged.into()
        }
        _ => old.clone(),
    }
}
