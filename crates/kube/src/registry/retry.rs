//! Tries again after a transient fault, with growing pauses.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use refit_http::Fault;
use tokio::{task, time};

use super::{Error, Observer};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A server that asks for more, as with a daily quota, is reported instead of waited for.
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub struct Retry {
    pub retries: u32,
    pub deadline: Option<Instant>,
    pub observer: Arc<dyn Observer>,
}

impl Retry {
    /// For a single download. It blocks the calling thread.
    pub fn run<T>(&self, mut attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            match attempt() {
                Ok(value) => return Ok(value),
                Err(error) => thread::sleep(self.pause_after(error, attempts)?),
            }
        }
    }

    /// For a tokio task. Attempts run on the blocking pool, and a pause can be cancelled.
    pub(super) async fn call<T: Send + 'static>(
        &self,
        attempt: impl Fn() -> Result<T, Error> + Send + Sync + 'static,
    ) -> Result<T, Error> {
        let attempt: Arc<dyn Fn() -> Result<T, Error> + Send + Sync> = Arc::new(attempt);
        let mut attempts = 0;
        loop {
            attempts += 1;
            let attempt = Arc::clone(&attempt);
            let pause = match task::spawn_blocking(move || attempt()).await {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(error)) => self.pause_after(error, attempts)?,
                Err(error) => resume_unwind(error.into_panic()),
            };
            time::sleep(pause).await;
        }
    }

    /// How long to wait before the next attempt, or the final error if there will be none.
    fn pause_after(&self, error: Error, attempts: u32) -> Result<Duration, Error> {
        if !error.is_transient() {
            return Err(error);
        }
        let backoff = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(attempts - 1));
        // Jitter keeps parallel transfers from all coming back at the same moment.
        let backoff = backoff.min(LONGEST_PAUSE).mul_f32(0.75 + fastrand::f32() / 2.0);
        let pause = match error.fault() {
            Some(Fault::Status { retry_after: Some(asked), .. }) => backoff.max(*asked),
            _ => backoff,
        };
        let is_late = |deadline| Instant::now() + pause > deadline;
        if attempts > self.retries
            || pause > LONGEST_RETRY_AFTER
            || self.deadline.is_some_and(is_late)
        {
            let last = Box::new(error);
            return Err(if attempts == 1 { *last } else { Error::GaveUp { attempts, last } });
        }
        self.observer.progress(&format!("{error}; trying again in {:.1} s", pause.as_secs_f32()));
        Ok(pause)
    }
}
