//! One account's session on a node, opened on first use and again when it is lost.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{mem, thread};

use parking_lot::Mutex;

use super::backend::{Backend, Fault};
use super::login::Login;
use super::{HostError, Route, Target, start};

/// A session that ends sooner than this was probably ended by the work itself.
const SHORT_LIFE: Duration = Duration::from_secs(2);
const MOST_SHORT_LIVES: u32 = 8;

pub struct Reconnecting {
    pub login: Arc<Login>,
    pub target: Target,
    state: Mutex<State>,
    acknowledged: Mutex<Vec<String>>,
}

enum State {
    Unused,
    Open(Arc<dyn Backend>),
    /// Those who were waiting for that try share its failure. Later callers try again.
    Failed {
        error: HostError,
        when: Instant,
    },
}

impl Reconnecting {
    pub fn new(login: Arc<Login>, target: Target) -> Self {
        Self { login, target, state: Mutex::new(State::Unused), acknowledged: Mutex::default() }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state.try_lock().as_deref(), Some(State::Open(backend)) if backend.is_alive())
    }

    pub fn current(&self) -> Result<Arc<dyn Backend>, HostError> {
        let asked = Instant::now();
        let mut state = self.state.lock();
        match &*state {
            State::Open(backend) if backend.is_alive() => Ok(Arc::clone(backend)),
            State::Failed { error, when } if *when >= asked => Err(error.clone()),
            _ => self.open(&mut state),
        }
    }

    fn open(&self, state: &mut State) -> Result<Arc<dyn Backend>, HostError> {
        *state = State::Unused;
        if self.login.shared.closed.load(Ordering::Relaxed) {
            return Err(HostError::Local { reason: "the run has ended".into() });
        }
        let started =
            start::start(&self.login, &self.target).inspect(|backend| self.login.remember(backend));
        *state = match &started {
            Ok(backend) => State::Open(Arc::clone(backend)),
            Err(error) => State::Failed { error: error.clone(), when: Instant::now() },
        };
        started
    }

    pub fn acknowledge(&self, id: &str) {
        self.acknowledged.lock().push(id.to_owned());
        self.flush_acknowledgements();
    }

    pub fn flush_acknowledgements(&self) {
        if let Some(State::Open(backend)) = self.state.try_lock().as_deref()
            && backend.is_alive()
        {
            self.hand_over(&**backend);
        }
    }

    fn hand_over(&self, backend: &dyn Backend) {
        let mut acknowledged = self.acknowledged.lock();
        if !acknowledged.is_empty() {
            backend.acknowledge(mem::take(&mut acknowledged));
        }
    }

    /// Calls `work` with a session, and with a new one each time that it is lost.
    pub fn persist<T>(
        &self,
        mut work: impl FnMut(&dyn Backend) -> Result<T, Fault>,
    ) -> Result<T, HostError> {
        let mut backend = self.current()?;
        let mut short_lives = 0;
        loop {
            let began = Instant::now();
            self.hand_over(&*backend);
            let reason = match work(&*backend) {
                Ok(done) => return Ok(done),
                Err(Fault::Failed(error)) => return Err(error),
                Err(Fault::Lost(reason)) => reason,
            };
            short_lives = if began.elapsed() < SHORT_LIFE { short_lives + 1 } else { 0 };
            if short_lives > MOST_SHORT_LIVES {
                return Err(HostError::Unreachable { reason });
            }
            self.login.note(&format!("logging in again, because the session was lost: {reason}"));
            drop(backend);
            backend = self.come_back(&reason)?;
        }
    }

    fn come_back(&self, why_lost: &str) -> Result<Arc<dyn Backend>, HostError> {
        let patience = match &self.target.route {
            Route::Local => Duration::ZERO,
            Route::Ssh(ssh) => ssh.connect_timeout.saturating_mul(6),
        };
        let (began, mut pause) = (Instant::now(), Duration::from_millis(100));
        loop {
            let interrupted = self.login.shared.terminated.lock().is_some_and(|when| when >= began);
            match self.current() {
                Err(HostError::Unreachable { reason })
                    if interrupted || began.elapsed() >= patience =>
                {
                    let reason =
                        format!("{reason}\nThe connection was lost during the task: {why_lost}");
                    return Err(HostError::Unreachable { reason });
                }
                Err(HostError::Unreachable { .. }) => thread::sleep(pause),
                other => return other,
            }
            pause = (pause * 2).min(Duration::from_secs(5));
        }
    }
}
