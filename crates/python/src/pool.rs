//! Lends workers, and decides when to fork another.
//!
//! A call that waits, for a node or for a service, should hold up no other. A call that computes
//! gains nothing from more workers than cores. No plugin says which it does, so the pool looks: it
//! grows while fewer workers are computing than there are cores.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::{Arc, LazyLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::Error;
use super::worker::Worker;

/// A call this young counts as computing, whatever it is doing at the moment.
const YOUNG: Duration = Duration::from_millis(30);
const LOOK_EVERY: Duration = Duration::from_millis(10);
/// Plugins that compute for ever must not keep everyone else waiting.
const LONGEST_STANDSTILL: Duration = Duration::from_secs(2);

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

#[derive(Default)]
pub struct Pool {
    state: Mutex<State>,
    returned: Condvar,
    /// Of the threads that found no worker, one at a time waits for one or forks.
    queue: Mutex<()>,
}

#[derive(Default)]
struct State {
    idle: Vec<Arc<Worker>>,
    lent: HashMap<ThreadId, (Arc<Worker>, Instant)>,
    is_closed: bool,
}

pub struct Loan<'a> {
    pub worker: Arc<Worker>,
    /// Absent for a nested request, which shares the loan of the outer one.
    lender: Option<&'a Pool>,
}

impl Pool {
    pub fn lend(&self, fork: impl FnOnce() -> Result<Worker, Error>) -> Result<Loan<'_>, Error> {
        let thread = thread::current().id();
        if let Some((worker, _)) = self.state.lock().lent.get(&thread) {
            return Ok(Loan { worker: Arc::clone(worker), lender: None });
        }
        let idle = self.state.lock().take_idle();
        let _turn = idle.is_none().then(|| self.queue.lock());
        let worker = match idle {
            Some(worker) => worker,
            None => self.wait_for_idle()?.map_or_else(|| fork().map(Arc::new), Ok)?,
        };
        let mut state = self.state.lock();
        if state.is_closed {
            return Err(Error::Interrupted);
        }
        state.lent.insert(thread, (Arc::clone(&worker), Instant::now()));
        Ok(Loan { worker, lender: Some(self) })
    }

    /// Ends the calls that are running, and refuses new ones.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        state.lent.values().for_each(|(worker, _)| drop(worker.end(Error::Interrupted)));
    }

    /// Gives nothing if it is better to fork.
    fn wait_for_idle(&self) -> Result<Option<Arc<Worker>>, Error> {
        let mut state = self.state.lock();
        while !state.is_closed {
            let idle = state.take_idle();
            if idle.is_some() || state.has_room() {
                return Ok(idle);
            }
            self.returned.wait_for(&mut state, LOOK_EVERY);
        }
        Err(Error::Interrupted)
    }
}

impl State {
    fn take_idle(&mut self) -> Option<Arc<Worker>> {
        std::iter::from_fn(|| self.idle.pop()).find(|worker| worker.is_ready())
    }

    fn has_room(&self) -> bool {
        let lent = || self.lent.values();
        let mut computing =
            lent().filter(|(worker, since)| since.elapsed() < YOUNG || worker.is_computing());
        lent().all(|(_, since)| since.elapsed() > LONGEST_STANDSTILL)
            || computing.nth(*CORES - 1).is_none()
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let Some(pool) = self.lender else { return };
        let mut state = pool.state.lock();
        state.lent.remove(&thread::current().id());
        // After a panic the worker may be in the middle of a conversation.
        if !thread::panicking() {
            state.idle.push(Arc::clone(&self.worker));
        }
        pool.returned.notify_one();
    }
}
