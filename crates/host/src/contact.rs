//! Tells the run when a node stops answering, and when it answers again.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use refit_agent::protocol::HEARTBEAT;
use refit_event::{Event, Sink};

/// A silence this long has missed a heartbeat. The session is given up only much later.
pub const WORRYING_SILENCE: Duration = HEARTBEAT.saturating_add(Duration::from_secs(2));

/// All the sessions of a login share one, so that a loss is reported once.
#[derive(Default)]
pub struct Contact {
    /// The node's name in the inventory, and who is told.
    listener: OnceLock<(String, Arc<dyn Sink>)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_lost: bool,
    confirmed: Option<Instant>,
}

impl Contact {
    /// The first name stays.
    pub fn report_as(&self, name: &str, sink: &Arc<dyn Sink>) {
        self.listener.get_or_init(|| (name.to_owned(), Arc::clone(sink)));
    }

    pub fn note_loss(&self, reason: &str) {
        self.change(&mut self.state.lock(), Some(reason));
    }

    pub fn note_silence(&self) {
        let mut state = self.state.lock();
        // A session from before a reboot stays silent while a newer one works.
        if state.confirmed.is_none_or(|when| when.elapsed() >= WORRYING_SILENCE) {
            let reason = format!("no answer for {} s", WORRYING_SILENCE.as_secs());
            self.change(&mut state, Some(&reason));
        }
    }

    /// A session has opened, or a silent one has spoken.
    pub fn note_answer(&self) {
        let mut state = self.state.lock();
        state.confirmed = Some(Instant::now());
        self.change(&mut state, None);
    }

    /// Reports under the lock, which keeps a loss and a return in their order.
    fn change(&self, state: &mut State, lost: Option<&str>) {
        if std::mem::replace(&mut state.is_lost, lost.is_some()) != lost.is_some()
            && let Some((host, sink)) = self.listener.get()
        {
            sink.emit(Event::Connection { host, lost });
        }
    }
}
