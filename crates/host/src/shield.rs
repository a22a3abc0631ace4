//! Commands that the end of a run must not cut off.

use std::cell::Cell;

thread_local! {
    static IS_SHIELDED: Cell<bool> = const { Cell::new(false) };
}

/// [`Connections::terminate_commands`](super::Connections::terminate_commands) spares the commands
/// that `work` runs on this thread, on whichever host.
pub fn shielded<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_SHIELDED.replace(true);
    let result = work();
    IS_SHIELDED.set(before);
    result
}

pub(super) fn is_shielded() -> bool {
    IS_SHIELDED.get()
}
