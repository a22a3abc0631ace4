//! What modules keep in memory from one task to the next.

use std::sync::atomic::{AtomicBool, Ordering};

use refit_module::RunState;

#[derive(Default)]
pub struct ModuleState {
    pub states: RunState,
    is_used: AtomicBool,
}

impl ModuleState {
    /// Notes that a module has asked for the state. Returns true the first time.
    pub fn mark_used(&self) -> bool {
        !self.is_used.swap(true, Ordering::Relaxed)
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }
}
