//! Requests from signals to stop the run.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// A request from the user to stop, which cuts waits short.
#[derive(Default)]
pub struct Interrupt {
    requested: Mutex<bool>,
    changed: Condvar,
}

impl Interrupt {
    pub fn request(&self) {
        *self.requested.lock() = true;
        self.changed.notify_all();
    }

    pub fn is_requested(&self) -> bool {
        *self.requested.lock()
    }

    /// Waits for `duration`. Returns false if the request came first.
    pub fn sleep(&self, duration: Duration) -> bool {
        let mut requested = self.requested.lock();
        self.changed.wait_while_until(&mut requested, |it| !*it, Instant::now() + duration);
        !*requested
    }
}

/// The request to end running tasks, and the work that even it does not end.
#[derive(Default)]
pub struct Abort {
    pub signal: Interrupt,
    /// Each as "WHAT on HOST", for the console.
    shielded: Mutex<Vec<String>>,
}

impl Abort {
    pub fn is_requested(&self) -> bool {
        self.signal.is_requested()
    }

    /// Returns false if it is too late, because the tasks are being ended.
    pub fn raise_shield(&self, work: String) -> bool {
        // The signal is checked under the lock, so whoever ends the tasks sees all shielded work.
        let mut shielded = self.shielded.lock();
        let is_in_time = !self.is_requested();
        shielded.extend(is_in_time.then_some(work));
        is_in_time
    }

    pub fn lower_shield(&self, work: &str) {
        let mut shielded = self.shielded.lock();
        if let Some(index) = shielded.iter().position(|other| other == work) {
            shielded.remove(index);
        }
    }

    pub fn shielded_work(&self) -> Vec<String> {
        self.shielded.lock().clone()
    }
}
