//! Judging a Lease that another run holds.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};

use super::super::objects::Lease;
use super::super::{Api, KubeError};
use super::process::Process;
use super::{PATH, PROCESS_ANNOTATION, RENEWAL};

/// Beyond this, a run is refused rather than made to wait for the Lease to expire.
const LONGEST_WATCH: Duration = Duration::from_secs(90);

/// Returns once the holder is known to be gone.
pub fn outlast(api: Api<'_>, lease: &Lease) -> Result<(), KubeError> {
    let held = || KubeError::LeaseHeld(describe(lease));
    let watch = match holder_is_alive(lease) {
        Some(true) => return Err(held()),
        Some(false) => return Ok(()),
        // Even an expired Lease is watched: its holder could not renew it while the API was away,
        // and its clock may differ from ours.
        None => time_left(lease).max(RENEWAL * 3),
    };
    if watch > LONGEST_WATCH {
        return Err(held());
    }
    let (holder, seconds) = (describe(lease), watch.as_secs());
    api.observer
        .say(&format!("the Lease is held by {holder}; watching {seconds} s for a sign of life"));
    let mut began = Instant::now();
    while began.elapsed() < watch {
        api.observer.sleep(Duration::from_secs(1))?;
        let asked = Instant::now();
        match api.get::<Lease>(PATH)? {
            None => break,
            Some(now) if now.metadata.resource_version != lease.metadata.resource_version => {
                return Err(KubeError::LeaseHeld(describe(&now)));
            }
            // The API was away, for the holder too.
            Some(_) if asked.elapsed() > RENEWAL => began = Instant::now(),
            Some(_) => {}
        }
    }
    Ok(())
}

fn holder_is_alive(lease: &Lease) -> Option<bool> {
    let process = lease.metadata.annotations.get(PROCESS_ANNOTATION)?;
    serde_json::from_str::<Process>(process).ok()?.is_alive()
}

/// Whether a new run would be refused, as far as one look can tell.
pub fn is_in_force(lease: &Lease) -> bool {
    holder_is_alive(lease).unwrap_or_else(|| !time_left(lease).is_zero())
}

fn age(time: Option<DateTime<Utc>>) -> Duration {
    (Utc::now() - time.unwrap_or_default()).to_std().unwrap_or_default()
}

fn time_left(lease: &Lease) -> Duration {
    let duration = Duration::from_secs(lease.spec.lease_duration_seconds.into());
    duration.saturating_sub(age(lease.spec.renew_time))
}

pub fn describe(lease: &Lease) -> String {
    let spec = &lease.spec;
    let state = match holder_is_alive(lease) {
        Some(false) => ", which has ended",
        None if time_left(lease).is_zero() => ", expired",
        _ => "",
    };
    format!(
        "{}{state} (taken {} s ago, renewed {} s ago)",
        spec.holder_identity,
        age(spec.acquire_time.or(spec.renew_time)).as_secs(),
        age(spec.renew_time).as_secs()
    )
}
