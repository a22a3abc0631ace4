//! apt's lists of available packages.

use std::time::{Duration, UNIX_EPOCH};

use refit_host::Timestamp;
use refit_module::{Context, Failure, Params};

use crate::packages::when_unlocked;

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
        let command = cx.system_command(["apt-get", "update", "-q"])?;
        let mut failures = 0;
        loop {
            let ran = when_unlocked(cx, lock_timeout, || cx.run(command.clone()))?;
            if ran.exit.success() {
                return Ok(());
            }
            let pause = Duration::from_secs(1 << failures.min(16)).min(self.longest_pause);
            failures += 1;
            if failures >= self.tries {
                let message = format!("Failed to update apt cache: {}", ran.stderr.trim());
                return Err(Failure::new(message).with_all(ran.values()));
            }
            cx.sleep(pause)?;
        }
    }
}

pub fn updated_at(cx: &Context<'_>) -> Result<Timestamp, Failure> {
    let host = cx.host()?;
    let stamp = host
        .stat("/var/lib/apt/periodic/update-success-stamp")?
        .or(host.stat("/var/lib/apt/lists")?);
    Ok(stamp.map_or(Timestamp { seconds: 0, nanoseconds: 0 }, |stamp| stamp.modified))
}

/// By the node's clock.
pub fn is_fresh(
    cx: &Context<'_>,
    updated: Timestamp,
    valid_for: Duration,
) -> Result<bool, Failure> {
    let now = cx.probe(["true"])?.exit.ended.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(!valid_for.is_zero() && now.as_secs_f64() - updated.as_f64() <= valid_for.as_secs_f64())
}
