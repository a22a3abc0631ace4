//! What modules keep from one task to the next, such as a lock that they hold.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use refit_config::schedule::Timetable;
use refit_event::{Sink, Step};
use refit_value::{Map, Value};

use super::{Invocation, RunEnd};

pub trait RunScoped: Any + Send + Sync {
    /// Called with each warning that a module gives once this state exists.
    fn note_warning(&self, _: &Step, _: &str) {}

    /// Called once after the last play, however it ended, while the hosts are still connected.
    fn finish(&self, _: &RunEnd<'_>, _: &dyn Sink) {}
}

/// Modules reach the timetable as they reach their own state.
impl RunScoped for Timetable {}

#[derive(Default)]
pub struct RunState {
    states: Mutex<Vec<Arc<dyn RunScoped>>>,
    /// Every variable lookup comes by here, so a run that publishes nothing takes no lock.
    published: OnceLock<RwLock<Map>>,
    /// Set when the first play starts.
    pub invocation: OnceLock<Invocation>,
}

impl RunState {
    pub fn get<T: RunScoped + Default>(&self) -> Arc<T> {
        let mut all = self.states.lock();
        let as_t = |state: &Arc<dyn RunScoped>| {
            (Arc::clone(state) as Arc<dyn Any + Send + Sync>).downcast().ok()
        };
        all.iter().find_map(as_t).unwrap_or_else(|| {
            let state = Arc::new(T::default());
            all.push(state.clone());
            state
        })
    }

    /// Sets a variable for the rest of the run. Every play and host can read it, and it outranks
    /// the inventory, `set_fact` and `-e`, as Ansible's magic variables do.
    pub fn publish(&self, name: &str, value: Value) {
        self.published.get_or_init(RwLock::default).write().set(name, value);
    }

    pub fn published(&self, name: &str) -> Option<Value> {
        self.published.get()?.read().get(name).cloned()
    }

    pub fn note_warning(&self, step: &Step, message: &str) {
        self.states.lock().iter().for_each(|state| state.note_warning(step, message));
    }

    /// Finishes each state, the newest first.
    pub fn finish(&self, end: &RunEnd<'_>, sink: &dyn Sink) {
        let all = std::mem::take(&mut *self.states.lock());
        all.iter().rev().for_each(|state| state.finish(end, sink));
    }
}
