//! Waiting for a package manager's lock.

use std::time::{Duration, Instant};

use refit_module::{Context, Failure, Ran};

const PAUSE: Duration = Duration::from_secs(1);

/// How apt, dpkg, zypper, dnf, yum and rpm say that another program is at work.
const SIGNS: [&str; 6] = [
    "Could not get lock",
    "lock was locked by",
    "is locked by",
    "already locked by",
    "Existing lock",
    "Failed to obtain rpm transaction lock",
];

/// Repeats `attempt` for as long as it finds the lock held. After `limit`, fails and names the holder.
pub fn when_unlocked(
    cx: &Context<'_>,
    limit: Duration,
    attempt: impl Fn() -> Result<Ran, Failure>,
) -> Result<Ran, Failure> {
    let began = Instant::now();
    loop {
        let ran = attempt()?;
        let Some(holder) = holder(&ran) else { return Ok(ran) };
        if began.elapsed() >= limit {
            let seconds = limit.as_secs();
            let message = format!("the package lock was not free within {seconds} s: {holder}");
            return Err(Failure::new(message).with_all(ran.values()));
        }
        cx.progress(&format!("waiting for the package lock: {holder}"));
        cx.sleep(PAUSE)?;
    }
}

fn holder(ran: &Ran) -> Option<&str> {
    let mut lines = ran.stdout.lines().chain(ran.stderr.lines());
    lines.find(|line| !ran.exit.success() && SIGNS.iter().any(|sign| line.contains(sign)))
}
