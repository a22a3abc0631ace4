use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::session::Session;
use crate::cordon::{self, Cordon as State};

/// Cordons the node and notes on it that the cordon is refit's. A cordon that somebody else
/// set is not taken over.
#[derive(Params)]
pub struct Cordon {
    /// Why. `refit.k8s.uncordon` can lift the cordons of one purpose only.
    #[param(default = "maintenance")]
    purpose: String,
}

refit_module::register!(Cordon);

impl Module for Cordon {
    const NAMES: &[&str] = &["refit.k8s.cordon"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, node) = (session.api(), &session.member()?.node);
        if State::of(&api.node(node)?) == State::None {
            session.change(|| cordon::cordon(api, node, &self.purpose))?;
        }
        session.shared.closing.lock().cordoned.insert(session.member()?.machine.name.clone());
        Ok(Outcome::new(cx.changed()))
    }
}

/// Lifts refit's own cordon, and leaves anybody else's.
#[derive(Params)]
pub struct Uncordon {
    /// Only a cordon that was set for this purpose. By default any of refit's.
    purpose: Option<String>,
}

refit_module::register!(Uncordon);

impl Module for Uncordon {
    const NAMES: &[&str] = &["refit.k8s.uncordon"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, node) = (session.api(), &session.member()?.node);
        let purpose = self.purpose.as_deref();
        match State::of(&api.node(node)?) {
            State::None => {}
            state if state.is_ours(purpose) => {
                session.change(|| cordon::uncordon(api, node, purpose))?;
            }
            state => cx.warn(format!("{node} stays cordoned: that was done by {state}")),
        }
        Ok(Outcome::new(cx.changed()))
    }
}
