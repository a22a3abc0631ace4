use std::thread;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};

use super::{Error, Observer};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A server that asks for more, as with a daily quota, is reported instead of waited for.
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(10);

/// Tries again after faults that may pass, with growing pauses.
#[derive(Clone, Copy)]
pub struct Retry<'a> {
    pub retries: u32,
    pub deadline: Option<Instant>,
    pub observer: &'a dyn Observer,
}

impl Retry<'_> {
    pub fn run<T>(self, mut attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
        let mut attempts = 1;
        loop {
            let error = match attempt() {
                Err(error) if error.is_passing() => error,
                result => return result,
            };
            let pause = pause(&error, attempts);
            let is_late = |deadline| Instant::now() + pause > deadline;
            if attempts > self.retries
                || pause > LONGEST_RETRY_AFTER
                || self.deadline.is_some_and(is_late)
            {
                let last = Box::new(error);
                return Err(if attempts == 1 { *last } else { Error::GaveUp { attempts, last } });
            }
            let seconds = pause.as_secs_f32();
            self.observer.progress(&format!("{error}; trying again in {seconds:.1} s"));
            thread::sleep(pause);
            attempts += 1;
        }
    }
}

fn pause(error: &Error, attempts: u32) -> Duration {
    let backoff = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(attempts - 1)).min(LONGEST_PAUSE);
    // Jitter keeps parallel transfers from all coming back at the same moment.
    let backoff = backoff.mul_f32(0.75 + fastrand::f32() / 2.0);
    match error {
        Error::Status { retry_after: Some(asked), .. } => backoff.max(*asked),
        _ => backoff,
    }
}

/// A `Retry-After` header holds seconds or a date.
pub(super) fn parse_retry_after(header: &str, now: DateTime<Utc>) -> Option<Duration> {
    header.parse().ok().map(Duration::from_secs).or_else(|| {
        let date = DateTime::parse_from_rfc2822(header).ok()?;
        date.signed_duration_since(now).to_std().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2015-10-21T07:27:30Z".parse().unwrap();
        let seconds = |header| parse_retry_after(header, now).map(|pause| pause.as_secs());
        assert_eq!(seconds("7"), Some(7));
        assert_eq!(seconds("Wed, 21 Oct 2015 07:28:00 GMT"), Some(30));
        assert_eq!(seconds("Wed, 21 Oct 2015 07:00:00 GMT"), None);
        assert_eq!(seconds("soon"), None);
    }
}
