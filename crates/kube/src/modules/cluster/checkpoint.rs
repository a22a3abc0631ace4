use refit_module::{Choice, Context, Module, ModuleResult, Outcome, Params};

use super::session::Session;

/// Asks or notes that a step of the hop under way is finished, so that a re-run skips it.
/// Returns `done`.
#[derive(Params)]
pub struct Checkpoint {
    /// Any name.
    step: String,
    /// Whether the step is the task's host's, or the whole hop's.
    #[param(default = "node")]
    of: Owner,
    /// Note it as finished.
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
        let node = match self.of {
            Owner::Node => Some(session.member()?.node.as_str()),
            Owner::Hop => None,
        };
        let mut upgrade = session.upgrade()?;
        let was_done = upgrade.has_step(node, &self.step)?;
        if self.done && !was_done {
            if self.accept_labels {
                upgrade.forget_marks(node);
            }
            upgrade.note_step(session.api(), node, &self.step)?;
        }
        Ok(Outcome::unchanged().with("done", was_done || self.done))
    }
}
