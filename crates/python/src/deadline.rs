//! A task's timeout, for every plugin that its thread calls, however deep in a template.

use std::cell::Cell;
use std::time::{Duration, Instant};

thread_local! {
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
    static HAS_EXPIRED: Cell<bool> = const { Cell::new(false) };
}

/// Ends any call that `work` makes into Python at the deadline. Also says whether that happened.
pub fn until<T>(deadline: Option<Instant>, work: impl FnOnce() -> T) -> (T, bool) {
    let outer = (DEADLINE.replace(deadline), HAS_EXPIRED.replace(false));
    let result = work();
    DEADLINE.set(outer.0);
    (result, HAS_EXPIRED.replace(outer.1))
}

pub fn time_left() -> Option<Duration> {
    DEADLINE.get().map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

pub fn note_expiry() {
    HAS_EXPIRED.set(true);
}
