use refit_module::{Choice, Context, Module, ModuleResult, Outcome, Params};

use super::session::Session;
use crate::upgrade::Step;

/// Records that a step of the current hop is finished, so that a re-run can skip it, or asks
/// whether it is. Returns `done`.
#[derive(Params)]
pub struct Checkpoint {
    /// Any name. The upgrade's own steps are `kubeadm`, `kubeadm VERSION` and its five hooks.
    step: String,
    /// Whether the step is done on each node or once a hop. By default `node`, except for the hooks
    /// `before_hop`, `after_control_plane` and `after_hop`.
    of: Option<Owner>,
    /// Record it as finished.
    done: bool,
    /// With `done`: the labels and taints that the step removed are not to be restored.
    accept_labels: bool,
}

#[derive(Choice, Clone, Copy)]
enum Owner {
    Node,
    Hop,
}

refit_module::register!(Checkpoint);

impl Module for Checkpoint {
    const NAMES: &[&str] = &["refit.k8s.checkpoint"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        session.confirm_lease()?;
        let step = Step::from(self.step);
        let usual = if Step::HOP_HOOKS.contains(&step) { Owner::Hop } else { Owner::Node };
        let node = match self.of.unwrap_or(usual) {
            Owner::Node => Some(session.member()?.node.as_str()),
            Owner::Hop => None,
        };
        let mut upgrade = session.upgrade()?;
        let was_done = upgrade.has_step(node, &step)?;
        if self.done && !was_done {
            if self.accept_labels {
                upgrade.forget_marks(node);
            }
            upgrade.finish_step(session.api(), node, step)?;
        }
        Ok(Outcome::unchanged().with("done", was_done || self.done))
    }
}
