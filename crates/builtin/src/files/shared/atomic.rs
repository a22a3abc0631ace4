//! Edits that cannot undo each other.
//!
//! The node refuses a write if the file is no longer what was read, and the edit then starts again. That alone is
//! correct, but of N hosts only one would win each round. So the hosts of one run take turns here, and only other
//! runs and other programs cause a refusal.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use refit_module::{Cause, Context, Failure};

/// An edit gives up on something that changes under every attempt for this long, such as a busy log.
const PATIENCE: Duration = Duration::from_mins(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// The boot id, the node's name (containers share a boot id), and what is edited.
type Key = [String; 3];
/// Whoever holds it has the turn. Inside is when the last change ended.
type Turn = Mutex<Option<Instant>>;

static QUEUES: Mutex<BTreeMap<Key, Arc<Turn>>> = Mutex::new(BTreeMap::new());

/// Calls `read`, then `edit`, until `edit` does not fail with [`Cause::Outdated`]. `subject` names what was read, the
/// same for every host and account. `edit` must not call this function.
pub fn atomically<S, T>(
    cx: &Context<'_>,
    read: impl Fn() -> Result<S, Failure>,
    subject: impl FnOnce(&S) -> String,
    mut edit: impl FnMut(S) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let asked = Instant::now();
    let found = read()?;
    if cx.check {
        return edit(found);
    }
    let (session, subject) = (cx.host()?.session()?, subject(&found));
    let queue = Queue::join([session.boot_id.clone(), session.uname.node.clone(), subject.clone()]);
    let mut last_change = queue.wait(cx)?;
    let mut found = last_change.is_none_or(|ended| ended < asked).then_some(found);
    let (began, mut refusals) = (Instant::now(), 0);
    loop {
        let (attempt, had_changed) = (Instant::now(), cx.changed.replace(false));
        let result = found.take().map_or_else(&read, Ok).and_then(&mut edit);
        if !result.as_ref().is_err_and(|failure| matches!(failure.cause, Cause::Outdated)) {
            if cx.changed.replace(had_changed || cx.changed()) {
                *last_change = Some(Instant::now());
            }
            return result;
        }
        // The next attempt may find that there is nothing left to do.
        cx.changed.set(had_changed);
        if began.elapsed() > PATIENCE {
            return Err(Failure::new(format!("{subject} changes faster than it can be edited")));
        }
        refusals += 1;
        if refusals == 10 {
            cx.progress(&format!("waiting for others to finish changing {subject}"));
        }
        // Pauses that are random and grow let any number of runs through.
        let longest = (attempt.elapsed() * ((1 << refusals.min(10)) - 2)).min(LONGEST_PAUSE);
        cx.sleep(longest.mul_f64(fastrand::f64()))?;
    }
}

struct Queue {
    key: Key,
    turn: Arc<Turn>,
}

impl Queue {
    fn join(key: Key) -> Self {
        let turn = Arc::clone(QUEUES.lock().entry(key.clone()).or_default());
        Self { key, turn }
    }

    fn wait(&self, cx: &Context<'_>) -> Result<MutexGuard<'_, Option<Instant>>, Failure> {
        loop {
            if let Some(turn) = self.turn.try_lock_for(Duration::from_millis(500)) {
                return Ok(turn);
            }
            cx.sleep(Duration::ZERO)?;
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let mut queues = QUEUES.lock();
        if Arc::strong_count(&self.turn) == 2 {
            queues.remove(&self.key);
        }
    }
}
