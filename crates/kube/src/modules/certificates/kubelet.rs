use std::time::Duration;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::params::{Renewal, change, stored_configuration};
use crate::certificate::{Installed, Issuer, kubelet, node_name};
use crate::modules::cluster::session::Session;
use crate::modules::restore::own_machine;
use crate::objects::Lease;
use crate::{KubeError, Machine, cause};

/// Gives the kubelet a new client certificate if its own is due, and restarts it. A control plane's
/// kubeadm issues it. The key goes through the jump host's memory, and into no log.
#[derive(Params)]
pub struct KubeletCertificate {
    #[param(flatten)]
    renewal: Renewal,
    /// Leave a kubelet alone that still works, since its restart makes its pods unready for a moment.
    only_expired: bool,
}

refit_module::register!(KubeletCertificate);

impl Module for KubeletCertificate {
    const NAMES: &[&str] = &["refit.k8s.kubelet_certificate"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let machine = &own_machine(cx)?;
        let due = self.renewal.review(cx, machine)?.kubelet;
        if let Some(old) = due.filter(|old| !self.only_expired || old.has_expired()) {
            self.replace(cx, machine, &old)?;
        }
        if kubelet::is_restart_owed(machine)? {
            change(cx, machine, || kubelet::restart(machine))?;
        }
        Ok(Outcome::new(cx.changed()))
    }
}

impl KubeletCertificate {
    fn replace(&self, cx: &Context<'_>, machine: &Machine, old: &Installed) -> Result<(), Failure> {
        let node = node_name(&old.der).ok_or_else(|| {
            KubeError::unreadable(&old.path, "its common name is not system:node:NAME")
        })?;
        let signer = (self.renewal.signer(cx, machine))
            .ok_or_else(|| Failure::new("no control plane that has the CA's key answers"))?;
        let issuer = Issuer { machine: &signer, stored: &stored_configuration(cx)? };
        change(cx, machine, || kubelet::install(machine, old, issuer.for_kubelet(&node, old)?))
    }
}

/// Waits until the node's kubelet renews its Lease, which shows that the API server accepts its
/// certificate. A Node stays Ready for a while without that, and for good with no controller manager.
#[derive(Params)]
pub struct HeartbeatWait {
    /// How long to wait.
    #[param(default = 600)]
    timeout: Duration,
}

refit_module::register!(HeartbeatWait);

impl Module for HeartbeatWait {
    const NAMES: &[&str] = &["refit.k8s.heartbeat_wait"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, member) = (session.api(), session.member()?);
        let path = format!("{}/{}", crate::restore::revival::NODE_LEASES, member.node);
        let heartbeat = || api.get::<Lease>(&path).map(|it| it.and_then(|it| it.spec.renew_time));
        let (before, explain) = (heartbeat()?, || cause::of_machine(&member.machine));
        let wait = api.wait(format!("the kubelet of {}", member.machine.name), self.timeout);
        wait.explained_by(&explain).until(|| {
            Ok(Vec::from_iter((heartbeat()? == before).then(|| "it has not reported yet".into())))
        })?;
        Ok(Outcome::unchanged())
    }
}
