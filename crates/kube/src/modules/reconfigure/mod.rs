//! Modules that roll out a change of configuration. `refit.k8s.reconfigure_read` comes before
//! those that plan, and the plan before those that change.

mod apply;
mod export;
mod finish;
mod plan;
mod read;
mod summary;
mod take_back;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use refit_module::{Context, Failure, Params, RunScoped};

use crate::reconfigure::{Change, Rollout, Swap};
use crate::{ADMIN_KUBECONFIG, Machine};

/// What the run has planned. It holds keys and passwords, and so is in no variable.
#[derive(Default)]
pub(super) struct Planned {
    rollout: Mutex<Option<Arc<Rollout>>>,
    /// By host.
    changes: Mutex<BTreeMap<String, Arc<Change>>>,
    /// The hosts outside the run that lack the change, or could not be asked.
    lagging: Mutex<Vec<String>>,
}

impl RunScoped for Planned {}

impl Planned {
    pub fn rollout(&self) -> Result<Arc<Rollout>, Failure> {
        let lack = || Failure::new("nothing is declared; refit.k8s.reconfigure_read comes first");
        self.rollout.lock().clone().ok_or_else(lack)
    }

    pub fn change(&self, host: &str) -> Result<Arc<Change>, Failure> {
        let lack = || Failure::new("nothing is planned; refit.k8s.reconfigure_plan comes first");
        self.changes.lock().get(host).cloned().ok_or_else(lack)
    }
}

/// How a node's components are seen to come up.
#[derive(Params)]
struct Patience {
    /// What kubectl uses on the control planes.
    #[param(default = ADMIN_KUBECONFIG)]
    kubeconfig: String,
    /// How long each component may take.
    #[param(default = 240)]
    timeout: Duration,
}

impl Patience {
    fn swap<'a>(&'a self, cx: &'a Context<'_>, machine: &'a Machine) -> Swap<'a> {
        Swap { machine, observer: cx, kubeconfig: &self.kubeconfig, timeout: self.timeout }
    }
}
