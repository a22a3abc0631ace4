use refit_module::{Context, Module, ModuleResult, Outcome, Params, Traits};

use crate::ClusterState;
use crate::modules::cluster::question::Question;

const QUESTION: Question =
    Question { word: "restore", work: "restore", variable: "restore_confirm" };

/// Fails unless the user agrees to the restore, at the terminal or beforehand.
#[derive(Params)]
pub struct RestoreConfirm {
    /// The user has agreed already.
    confirmed: bool,
}

refit_module::register!(RestoreConfirm);

impl Module for RestoreConfirm {
    const NAMES: &[&str] = &["refit.k8s.restore_confirm"];
    const TRAITS: Traits = Traits::PROMPTING;
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if !self.confirmed {
            QUESTION.ask(cx)?;
        }
        let state = cx.run_state::<ClusterState>();
        let mut closing = state.closing.lock();
        closing.is_restore = true;
        closing.take_charge();
        Ok(Outcome::unchanged())
    }
}
