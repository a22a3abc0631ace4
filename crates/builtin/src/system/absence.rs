//! Whether a node may go away, and waiting for one that has.

use std::time::{Duration, Instant};

use refit_host::Host;
use refit_module::{Cause, Context, Failure};

/// By its kernel and its processes, so that it is recognised through ssh too.
pub fn is_jump_host(host: &dyn Host) -> Result<bool, Failure> {
    let (boot_id, processes) = ("/proc/sys/kernel/random/boot_id", "/proc/self/ns/pid");
    let theirs = host.lstat(processes)?.and_then(|link| link.link_target).map(Into::into);
    Ok(theirs == std::fs::read_link(processes).ok()
        && host.read(boot_id).ok() == std::fs::read(boot_id).ok())
}

/// Tries until `attempt` succeeds, logging in anew each time. A timeout reports the last failure.
pub fn keep_trying(
    cx: &Context<'_>,
    timeout: Duration,
    pause: Duration,
    what: &str,
    attempt: impl Fn() -> Result<(), Failure>,
) -> Result<(), Failure> {
    let started = Instant::now();
    loop {
        let Err(failure) = attempt() else { return Ok(()) };
        if started.elapsed() >= timeout || matches!(failure.cause, Cause::Playbook(_)) {
            let seconds = timeout.as_secs();
            return Err(Failure::new(format!(
                "Timed out waiting for {what} (timeout={seconds}): {}",
                failure.message
            )));
        }
        cx.host()?.reset();
        cx.sleep(pause)?;
    }
}
