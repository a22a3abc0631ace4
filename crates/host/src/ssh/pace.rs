//! Limits the logins under way, because sshd drops connections when too many are not yet authenticated. Behind a
//! bastion that is one sshd for all hosts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

const AT_ONCE: usize = 32;
/// Below the default `MaxStartups` of 10.
const AT_ONCE_AFTER_DROP: usize = 8;
/// After this a login no longer counts, so that dead hosts do not hold up the rest.
const TURN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Pace {
    began: Mutex<Vec<Instant>>,
    freed: Condvar,
    slowed: AtomicBool,
}

pub struct Turn<'a>(&'a Pace, Instant);

impl Pace {
    pub fn admit(&self) -> Turn<'_> {
        let mut began = self.began.lock();
        loop {
            began.retain(|start| start.elapsed() < TURN);
            let limit =
                if self.slowed.load(Ordering::Relaxed) { AT_ONCE_AFTER_DROP } else { AT_ONCE };
            let Some(&oldest) = began.first().filter(|_| began.len() >= limit) else { break };
            self.freed.wait_until(&mut began, oldest + TURN);
        }
        let now = Instant::now();
        began.push(now);
        Turn(self, now)
    }

    pub fn slow_down(&self) {
        self.slowed.store(true, Ordering::Relaxed);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.began.lock().retain(|start| *start != self.1);
        self.0.freed.notify_one();
    }
}
