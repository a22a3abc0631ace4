use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::session::Session;
use crate::lease::{self, Held};
use crate::{KubeError, kubeadm};

/// Takes the cluster's Lease until the run ends, then waits for any kubeadm that an earlier run
/// left running. If the run has the Lease already, confirms that it still does.
#[derive(Params)]
pub struct Lease {}

refit_module::register!(Lease);

impl Module for Lease {
    const NAMES: &[&str] = &["refit.k8s.lease"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let mut held = session.shared.lease.lock();
        if let Some(lease) = &*held {
            lease.confirm(session.api())?;
        } else if cx.check {
            if let Some(found) = lease::current(session.api())?.filter(lease::is_in_force) {
                return session.verdict(Err(KubeError::LeaseHeld(lease::describe(&found))));
            }
        } else {
            *held = Some(Held::take(&session.cluster, cx)?);
            session.shared.closing.lock().take_charge();
            let machines: Vec<_> =
                session.cluster.reachable().map(|member| &member.machine).collect();
            kubeadm::wait_until_idle(&machines, cx)?;
        }
        Ok(Outcome::unchanged())
    }
}
