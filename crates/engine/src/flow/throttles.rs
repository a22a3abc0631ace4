use std::collections::HashMap;

use parking_lot::{Condvar, Mutex};

/// Enforces `throttle` under the free strategy, where hosts reach a task at different times.
#[derive(Default)]
pub struct Throttles {
    /// How many hosts are at work on each task, by the task's position.
    running: Mutex<HashMap<String, usize>>,
    freed: Condvar,
}

impl Throttles {
    pub fn hold<R>(&self, task: String, limit: usize, work: impl FnOnce() -> R) -> R {
        let mut running = self.running.lock();
        self.freed.wait_while(&mut running, |running| {
            running.get(&task).is_some_and(|count| *count >= limit)
        });
        *running.entry(task.clone()).or_default() += 1;
        drop(running);
        let result = work();
        self.running.lock().entry(task).and_modify(|count| *count -= 1);
        self.freed.notify_all();
        result
    }
}
