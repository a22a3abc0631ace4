//! A new containerd that starts no pod can take the only API server with it.

use std::time::Duration;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits};

use super::Target;
use super::note::Note;
use super::replacement::Replacement;
use crate::kubectl::Kubectl;
use crate::modules::restore::own_machine;
use crate::{ADMIN_KUBECONFIG, Api, KubeError, Wait};

const READY: &str = "/readyz";

/// For a control plane that an earlier run left in the middle of the switch: waits for the API, and
/// gives the node its old containerd back if none answers. It comes before `refit.k8s.connect`,
/// which needs an API server.
#[derive(Params)]
pub struct ContainerdRecover {
    #[param(flatten)]
    target: Target,
    /// What kubectl uses on the control planes.
    #[param(default = ADMIN_KUBECONFIG)]
    kubeconfig: String,
    /// How long the API may take, with the new containerd.
    #[param(default = 120)]
    timeout: Duration,
    /// How long the old containerd, and then the API, may take.
    #[param(default = 600)]
    ready_timeout: Duration,
}

refit_module::register!(ContainerdRecover);

impl Module for ContainerdRecover {
    const NAMES: &[&str] = &["refit.k8s.containerd_recover"];
    const TRAITS: Traits = Traits::OPENING_BOARD;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let machine = &own_machine(cx)?;
        let Some(note) = Note::on(machine)? else { return Ok(Outcome::unchanged()) };
        note.settings.secrets().iter().for_each(|it| cx.sink().learn_secret(it));
        let kubectl = Kubectl::on(machine, None, &self.kubeconfig);
        let api = Api { kubectl: &kubectl, observer: cx, patience: Duration::ZERO };
        let Some(silence) = api.silence_at(READY, &[])? else { return Ok(Outcome::unchanged()) };
        if cx.check {
            return Err(Failure::new(format!(
                "{} is on its way to containerd {}, and the API does not answer: {silence}. A real \
                 run waits for it, and takes the node back if it does not come up",
                machine.name, note.to
            )));
        }
        let await_api = |timeout| {
            Wait::new(cx, "the API", timeout)
                .until(|| Ok(Vec::from_iter(api.silence_at(READY, &[])?)))
        };
        if note.failure.is_none() {
            match await_api(self.timeout) {
                Ok(()) => return Ok(Outcome::unchanged()),
                Err(error @ (KubeError::Stopped | KubeError::Host(_))) => return Err(error.into()),
                Err(_) => {}
            }
        }
        // The run that began the switch may be alive, and have taken it back meanwhile.
        if let Some(mut note) = Note::on(machine)? {
            let (target, timeout) = (&self.target, self.ready_timeout);
            note.failure = Some(format!("with containerd {}, no API server came up", note.to));
            cx.change(|| {
                note.save(machine)?;
                Replacement { cx, machine, target, timeout }.put_back(&mut note)
            })?;
        }
        await_api(self.ready_timeout)?;
        Ok(Outcome::new(cx.changed()))
    }
}
