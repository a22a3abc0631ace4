use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// A background thread that runs one job on request. Requests that arrive while it is busy are
/// served together by its next round.
///
/// After each round it rests in proportion to how long that took. So it uses a bounded share of
/// the CPU, however many requests there are.
pub struct ThrottledWorker {
    signal: Arc<Signal>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Signal {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    requested: bool,
    finishing: bool,
}

const SHORTEST_REST: Duration = Duration::from_millis(100);
const REST_PER_WORK: u32 = 4;

impl ThrottledWorker {
    pub fn spawn(name: &str, mut work: impl FnMut() + Send + 'static) -> io::Result<Self> {
        let signal = Arc::new(Signal::default());
        let shared = Arc::clone(&signal);
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let mut state = shared.state.lock();
            loop {
                shared.changed.wait_while(&mut state, |it| !it.requested && !it.finishing);
                if !std::mem::take(&mut state.requested) {
                    return;
                }
                let began = Instant::now();
                MutexGuard::unlocked(&mut state, &mut work);
                let rest = SHORTEST_REST.max(began.elapsed() * REST_PER_WORK);
                shared.changed.wait_while_for(&mut state, |it| !it.finishing, rest);
            }
        })?;
        Ok(Self { signal, thread: Mutex::new(Some(thread)) })
    }

    pub fn request(&self) {
        if !std::mem::replace(&mut self.signal.state.lock().requested, true) {
            self.signal.changed.notify_one();
        }
    }

    /// Returns once every request so far has been served.
    pub fn finish(&self) {
        self.signal.state.lock().finishing = true;
        self.signal.changed.notify_one();
        if let Some(thread) = self.thread.lock().take() {
            _ = thread.join();
        }
    }
}

impl Drop for ThrottledWorker {
    fn drop(&mut self) {
        self.finish();
    }
}
