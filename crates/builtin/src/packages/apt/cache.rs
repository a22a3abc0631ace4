//! apt's lists of available packages.

use std::time::{Duration, UNIX_EPOCH};

use refit_host::Timestamp;
use refit_module::{Context, Failure, Params};

use crate::package_manager::{PackageError, Runner, apt};

#[derive(Params)]
pub struct Retries {
    /// How often to try to update the lists.
    #[param(name = "update_cache_retries", default = 5)]
    tries: u32,
    /// The longest pause between those tries.
    #[param(name = "update_cache_retry_max_delay", default = 12)]
    longest_pause: Duration,
}

impl Retries {
    pub fn update(&self, cx: &Context<'_>, lock_timeout: Duration) -> Result<(), Failure> {
        let (runner, mut failures) = (Runner::new(cx, lock_timeout), 0);
        while let Err(error) = apt::update(&runner) {
            let pause = Duration::from_secs(1 << failures.min(16)).min(self.longest_pause);
            failures += 1;
            if failures >= self.tries || matches!(error, PackageError::Other(_)) {
                return Err(error.worded(|_, ran| {
                    format!("Failed to update apt cache: {}", ran.stderr.trim())
                }));
            }
            cx.sleep(pause)?;
        }
        Ok(())
    }
}

/// By the node's clock.
pub fn is_fresh(
    cx: &Context<'_>,
    updated: Timestamp,
    valid_for: Duration,
) -> Result<bool, Failure> {
    if valid_for.is_zero() {
        return Ok(false);
    }
    let now = cx.probe(["true"])?.exit.ended.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(now.as_secs_f64() - updated.as_f64() <= valid_for.as_secs_f64())
}
