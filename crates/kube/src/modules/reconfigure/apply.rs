use std::time::Duration;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::take_back::after_failure;
use super::{Patience, Planned};
use crate::maintenance::boot;
use crate::modules::cluster::session::Session;
use crate::objects::Lease;
use crate::reconfigure::{Stage, Undo};
use crate::{Api, KubeError, Member};

/// Writes the files that `refit.k8s.reconfigure_plan` has worked out, and waits for each component.
/// If one does not come up, it takes the node back at once, and fails.
#[derive(Params)]
pub struct ReconfigureApply {
    #[param(flatten)]
    patience: Patience,
}

refit_module::register!(ReconfigureApply);

impl Module for ReconfigureApply {
    const NAMES: &[&str] = &["refit.k8s.reconfigure_apply"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let member = session.member()?;
        let machine = &member.machine;
        let change = cx.run_state::<Planned>().change(&machine.name)?;
        let mut undo = match Undo::load(machine)? {
            Some(undo) => undo,
            None if change.files.is_empty() => return Ok(Outcome::unchanged()),
            None => Undo::default(),
        };
        let swap = self.patience.swap(cx, machine);
        let applied = session.change(|| {
            Ok(swap.apply(&change, &mut undo).and_then(|()| {
                if undo.has_kubelet() {
                    await_heartbeat(session.api(), member, swap.timeout)?;
                }
                Ok(())
            }))
        })?;
        match applied {
            None | Some(Ok(())) => Ok(Outcome::new(true)),
            // The next run goes on from here.
            Some(Err(error @ (KubeError::Stopped | KubeError::Host(_)))) => Err(error.into()),
            Some(Err(error)) => {
                Err(Failure::new(after_failure(&swap, &mut undo, error.to_string())?))
            }
        }
    }
}

/// A Node stays Ready for most of a minute after its kubelet has lost the API.
fn await_heartbeat(api: Api<'_>, member: &Member, timeout: Duration) -> Result<(), KubeError> {
    let node = &member.node;
    let path = format!("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{node}");
    let renewed = || api.get::<Lease>(&path).map(|lease| lease.and_then(|it| it.spec.renew_time));
    let before = renewed()?;
    let stale = |_: &_| {
        (!renewed().is_ok_and(|now| now != before))
            .then(|| "its new kubelet has not reported yet".to_owned())
    };
    boot::await_ready(api, &member.machine, node, stale, timeout)
}

/// Notes that the node has come through its turn. It can still be taken back until the run ends.
#[derive(Params)]
pub struct ReconfigureConfirm {}

refit_module::register!(ReconfigureConfirm);

impl Module for ReconfigureConfirm {
    const NAMES: &[&str] = &["refit.k8s.reconfigure_confirm"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let machine = &session.member()?.machine;
        if let Some(mut undo) = Undo::load(machine)?.filter(|it| it.stage == Stage::Changing) {
            undo.stage = Stage::Changed;
            cx.change(|| Ok(undo.save(machine)?))?;
        }
        Ok(Outcome::new(cx.changed()))
    }
}
