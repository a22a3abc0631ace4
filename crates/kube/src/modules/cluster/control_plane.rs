use std::time::Duration;

use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::session::Session;
use crate::control_plane::Watch;
use crate::{Version, cause};

/// Waits until the node's API server, controller manager, scheduler and etcd are ready, and a
/// controller manager and a scheduler lead.
#[derive(Params)]
pub struct ControlPlaneWait {
    /// The version that the images of the running pods must have.
    version: Option<Version>,
    /// How long to wait.
    #[param(default = 600)]
    timeout: Duration,
    /// How long all that must hold, with no restart.
    #[param(default = 0)]
    steady: Duration,
}

refit_module::register!(ControlPlaneWait);

impl Module for ControlPlaneWait {
    const NAMES: &[&str] = &["refit.k8s.control_plane_wait"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, member) = (session.api(), session.member()?);
        let (node, explain) = (&member.node, || cause::of_machine(&member.machine));
        let mut watch = Watch::new(node, self.version);
        let wait = api.wait(format!("the control plane of {node}"), self.timeout);
        wait.steady_for(self.steady).explained_by(&explain).until(|| watch.missing(api))?;
        Ok(Outcome::unchanged())
    }
}
