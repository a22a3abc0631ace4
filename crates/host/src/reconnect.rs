//! One account's session on a node. It is opened on first use, and opened again after it was lost,
//! after sudo's configuration changed, or after refit closed it so that the account could be edited.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{mem, thread};

use parking_lot::Mutex;

use super::backend::{Backend, Fault};
use super::lease::Lease;
use super::login::Login;
use super::{HostError, Target, start};

/// A session that is lost this soon was probably ended by the request itself. After a number of
/// such losses in a row the host counts as unreachable, so that reconnecting cannot loop for ever.
const QUICK_LOSS: Duration = Duration::from_secs(2);
const MOST_QUICK_LOSSES: u32 = 8;

pub struct Reconnecting {
    pub login: Arc<Login>,
    pub target: Target,
    state: Mutex<State>,
    acknowledged: Mutex<Vec<String>>,
}

/// The session that a task has begun to use. The task keeps it even if it becomes outdated: the
/// task's staged files are removed when the session ends, and a task that edits sudoers may be
/// unable to open a new one.
pub type Held = Mutex<Option<Arc<Lease>>>;

enum State {
    Unused,
    Open(Arc<Lease>),
    /// The last login failed. Callers that were waiting for it get its error; later ones try again.
    Failed {
        error: HostError,
        when: Instant,
    },
}

impl Reconnecting {
    pub fn new(login: Arc<Login>, target: Target) -> Self {
        Self { login, target, state: Mutex::new(State::Unused), acknowledged: Mutex::default() }
    }

    /// Closes the session unless a task is using it. Returns it, so that the caller can wait for its end.
    pub fn close_if_idle(&self) -> Option<Arc<dyn Backend>> {
        let mut state = self.state.try_lock_for(Duration::from_millis(50))?;
        let State::Open(lease) = &*state else { return None };
        if Arc::strong_count(lease) > 1 {
            return None;
        }
        let backend = Arc::clone(&lease.backend);
        if backend.is_alive() {
            self.send_acknowledgements(&*backend);
        }
        *state = State::Unused;
        Some(backend)
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state.try_lock().as_deref(), Some(State::Open(backend)) if backend.is_alive())
    }

    pub fn current(self: &Arc<Self>, held: &Held) -> Result<Arc<Lease>, HostError> {
        let asked = Instant::now();
        let mut held = held.lock();
        let lease = held.take().filter(|lease| lease.is_alive());
        let lease = lease.map_or_else(|| self.acquire(asked), Ok)?;
        Ok(Arc::clone(held.insert(lease)))
    }

    fn acquire(self: &Arc<Self>, asked: Instant) -> Result<Arc<Lease>, HostError> {
        let mut state = self.state.lock();
        // Without become, Ansible too keeps its login from task to task.
        let is_outdated = |lease: &Lease| self.target.escalation.is_some() && lease.is_outdated();
        match &*state {
            State::Open(lease) if lease.is_alive() && !is_outdated(lease) => {
                return Ok(Arc::clone(lease));
            }
            State::Failed { error, when } if *when >= asked => return Err(error.clone()),
            _ => {}
        }
        let lease = self.open(&mut state)?;
        drop(state);
        lease.machine.admit(self, lease.session());
        Ok(lease)
    }

    fn open(&self, state: &mut State) -> Result<Arc<Lease>, HostError> {
        // Keep an outdated session until the new one is open: it may be ssh's control master, and
        // the new one can then share its login.
        let _outdated = match mem::replace(state, State::Unused) {
            State::Open(lease) if lease.is_alive() => {
                self.send_acknowledgements(&*lease.backend);
                Some(lease)
            }
            _ => None,
        };
        if self.login.shared.closed.load(Ordering::Relaxed) {
            return Err(HostError::Local { reason: "the run has ended".into() });
        }
        let lease = |backend| Lease::new(backend, &self.login, self.target.escalation.as_ref());
        let started = start::start(&self.login, &self.target).map(lease).map(Arc::new);
        let started = started.map_err(|error| error.on(&self.target.route));
        if started.is_ok() {
            self.login.contact.note_answer();
        }
        *state = match &started {
            Ok(lease) => State::Open(Arc::clone(lease)),
            Err(error) => State::Failed { error: error.clone(), when: Instant::now() },
        };
        started
    }

    pub fn acknowledge(&self, id: &str) {
        self.acknowledged.lock().push(id.to_owned());
        self.flush_acknowledgements();
    }

    pub fn flush_acknowledgements(&self) {
        if let Some(State::Open(lease)) = self.state.try_lock().as_deref()
            && lease.is_alive()
        {
            self.send_acknowledgements(&*lease.backend);
        }
    }

    fn send_acknowledgements(&self, backend: &dyn Backend) {
        let mut acknowledged = self.acknowledged.lock();
        if !acknowledged.is_empty() {
            backend.acknowledge(mem::take(&mut acknowledged));
        }
    }

    /// Calls `work` with the session. If the session is lost, reconnects and calls `work` again.
    pub fn persist<T>(
        self: &Arc<Self>,
        held: &Held,
        mut work: impl FnMut(&Arc<Lease>) -> Result<T, Fault>,
    ) -> Result<T, HostError> {
        let mut lease = self.current(held)?;
        let mut quick_losses = 0;
        loop {
            let began = Instant::now();
            self.send_acknowledgements(&*lease.backend);
            let reason = match work(&lease) {
                Ok(done) => return Ok(done),
                Err(Fault::Failed(error)) => return Err(error),
                Err(Fault::Lost(reason)) => reason,
            };
            self.login.contact.note_loss(&reason);
            quick_losses = if began.elapsed() < QUICK_LOSS { quick_losses + 1 } else { 0 };
            if quick_losses > MOST_QUICK_LOSSES {
                return Err(HostError::unreachable(reason).on(&self.target.route));
            }
            self.login.note(&format!("logging in again, because the session was lost: {reason}"));
            drop(lease);
            lease = self.reconnect(held, &reason)?;
            // Another task may have opened the new session before this one saw the loss.
            self.login.contact.note_answer();
        }
    }

    fn reconnect(self: &Arc<Self>, held: &Held, why_lost: &str) -> Result<Arc<Lease>, HostError> {
        let patience = self.target.route.patience().unwrap_or_default();
        let (began, mut pause) = (Instant::now(), Duration::from_millis(100));
        loop {
            let interrupted = self.login.shared.terminated.lock().is_some_and(|when| when >= began);
            match self.current(held) {
                Err(HostError::Unreachable { via, cause, reason })
                    if interrupted || began.elapsed() >= patience =>
                {
                    let reason =
                        format!("{reason}\nThe connection was lost during the task: {why_lost}");
                    return Err(HostError::Unreachable { via, cause, reason });
                }
                Err(HostError::Unreachable { .. }) => thread::sleep(pause),
                other => return other,
            }
            pause = (pause * 2).min(Duration::from_secs(5));
        }
    }
}
