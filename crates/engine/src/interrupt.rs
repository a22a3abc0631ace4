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

    /// Waits for `duration`, and says whether the run should go on.
    pub fn sleep(&self, duration: Duration) -> bool {
        let mut requested = self.requested.lock();
        self.changed.wait_while_until(&mut requested, |it| !*it, Instant::now() + duration);
        !*requested
    }
}
