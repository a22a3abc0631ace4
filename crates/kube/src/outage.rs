//! The time after an outage of the API in which no pod may be moved.
//!
//! kube-proxy and the other watchers of endpoints back off while they get no answer, and the
//! controller manager exits. Until they are back, requests go on to a pod that has been evicted.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::leaders::Leaders;
use super::{Api, KubeError};

/// client-go doubles a watcher's pause at each failure, up to this.
const LONGEST_BACK_OFF: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct LastOutage(Mutex<Option<Spell>>);

struct Spell {
    began: Instant,
    /// The API was back by then at the latest.
    ended: Instant,
    leaders: Leaders,
}

impl Spell {
    fn back_off_left(&self) -> Duration {
        let back_off = ((self.ended - self.began) * 2).min(LONGEST_BACK_OFF);
        (self.ended + back_off).saturating_duration_since(Instant::now())
    }
}

impl LastOutage {
    /// No API server has answered a call that is made at this interval.
    pub fn note(&self, interval: Duration) {
        let (now, mut spell) = (Instant::now(), self.0.lock());
        let earlier = spell.take().filter(|spell| !spell.back_off_left().is_zero());
        let began = earlier.map_or(now, |spell| spell.began);
        *spell = Some(Spell { began, ended: now + interval, leaders: Leaders::default() });
    }

    /// The watchers have been counted, and are all back.
    pub fn forget(&self) {
        self.0.lock().take();
    }
}

/// What has yet to get over the last outage.
pub fn aftermath(api: Api<'_>) -> Result<Vec<String>, KubeError> {
    // Not held during the calls, so that the Lease's thread can note a new outage.
    let outage = &api.kubectl.outage.0;
    let Some(mut leaders) = outage.lock().as_ref().map(|spell| spell.leaders.clone()) else {
        return Ok(Vec::new());
    };
    let pods = api.control_plane_pods()?;
    let mut missing = leaders.missing(api, &pods, &pods)?;
    let mut spell = outage.lock();
    if let Some(spell) = spell.as_mut() {
        if !spell.back_off_left().is_zero() {
            missing.push("the API was away, and kube-proxy may not have reconnected".to_owned());
        }
        spell.leaders = leaders;
    }
    if missing.is_empty() {
        spell.take();
    }
    Ok(missing)
}
