//! What modules keep from one task to the next, such as a lock that they hold.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_config::schedule::Timetable;
use refit_event::Sink;

pub trait RunScoped: Any + Send + Sync {
    /// Called once after the last play, however it ended, while the hosts are still connected.
    fn finish(&self, succeeded: bool, sink: &dyn Sink);
}

/// Modules reach the timetable as they reach their own state.
impl RunScoped for Timetable {
    fn finish(&self, _: bool, _: &dyn Sink) {}
}

#[derive(Default)]
pub struct RunState(Mutex<Vec<Arc<dyn RunScoped>>>);

impl RunState {
    pub fn get<T: RunScoped + Default>(&self) -> Arc<T> {
        let mut all = self.0.lock();
        let as_t = |state: &Arc<dyn RunScoped>| {
            (Arc::clone(state) as Arc<dyn Any + Send + Sync>).downcast().ok()
        };
        all.iter().find_map(as_t).unwrap_or_else(|| {
            let state = Arc::new(T::default());
            all.push(state.clone());
            state
        })
    }

    /// Finishes each state, the newest first.
    pub fn finish(&self, succeeded: bool, sink: &dyn Sink) {
        let all = std::mem::take(&mut *self.0.lock());
        all.iter().rev().for_each(|state| state.finish(succeeded, sink));
    }
}
