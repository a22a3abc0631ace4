//! What the modules for certificates share.

use chrono::TimeDelta;
use refit_module::{Context, Failure, Params};
use serde_json::Value;

use super::rescue::Rescue;
use crate::certificate::{Issuer, Review};
use crate::modules::cluster::session::Session;
use crate::{KubeError, Machine};

#[derive(Params)]
pub struct Renewal {
    /// A certificate that ends within so many days is due.
    #[param(default = 30)]
    within_days: u32,
    /// The inventory's control planes, of which one signs the certificates of kubelets.
    #[param(required)]
    signers: Vec<String>,
}

impl Renewal {
    pub fn within(&self) -> TimeDelta {
        TimeDelta::days(self.within_days.into())
    }

    pub fn review(&self, cx: &Context<'_>, machine: &Machine) -> Result<Review, KubeError> {
        Review::of(machine, self.within(), || self.signer(cx, machine).is_some())
    }

    /// The first control plane that answers, and has the key of an authority that the machine trusts.
    pub fn signer(&self, cx: &Context<'_>, machine: &Machine) -> Option<Machine> {
        let trusted = machine.authority().ok()?;
        let mut names: Vec<_> = self.signers.iter().collect();
        names.sort_by_key(|name| **name != machine.name);
        (names.into_iter())
            .filter_map(|name| Some(Machine { host: cx.connect(name).ok()?, name: name.clone() }))
            .find(|signer| Issuer::can_sign(signer, &trusted).unwrap_or(false))
    }
}

/// The ClusterConfiguration, or null in a rescue with no API.
pub fn stored_configuration(cx: &Context<'_>) -> Result<Value, KubeError> {
    let Ok(session) = Session::of(cx) else { return Ok(Value::Null) };
    session.api().stored_configuration("kubeadm-config", "ClusterConfiguration")
}

/// [`Context::change`], under the Lease, or else under this run's claim to the rescue.
pub fn change(
    cx: &Context<'_>,
    machine: &Machine,
    make: impl FnOnce() -> Result<(), KubeError>,
) -> Result<(), Failure> {
    let confirm = || cx.run_state::<Rescue>().0.confirm(machine);
    match Session::of(cx) {
        Ok(session) => session.change(make),
        Err(_) => cx.change(|| Ok(confirm().and_then(|()| make())?)),
    }
    .map(drop)
}
