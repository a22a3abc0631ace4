use std::io::{self, IsTerminal};

use refit_event::screen;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits};

use crate::ClusterState;

const WORD: &str = "restore";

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
        let outcome = if self.confirmed { Outcome::unchanged() } else { Self::ask(cx)? };
        let state = cx.run_state::<ClusterState>();
        let mut closing = state.closing.lock();
        closing.is_restore = true;
        closing.take_charge();
        Ok(outcome)
    }
}

impl RestoreConfirm {
    fn ask(cx: &Context<'_>) -> ModuleResult {
        if !io::stdin().is_terminal() {
            cx.run_state::<ClusterState>().closing.lock().awaits_consent = true;
            return Err(Failure::new(
                "there is no terminal to ask at, so this run has changed nothing. To accept the \
                 loss that is stated above, add -e restore_confirm=true",
            ));
        }
        let answer = screen::ask(|| {
            cx.progress(&format!("Type `{WORD}` to accept the loss that is stated above"));
            io::stdin().lines().next().transpose()
        });
        match answer {
            Ok(Some(answer)) if answer.trim() == WORD => Ok(Outcome::unchanged()),
            Ok(_) => {
                Err(Failure::new("the restore was declined, and this run has changed nothing"))
            }
            Err(error) => Err(Failure::new(format!("cannot read the answer: {error}"))),
        }
    }
}
