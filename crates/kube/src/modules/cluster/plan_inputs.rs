//! What single nodes add to the plan that `refit.k8s.show_plan` shows.

use std::path::Path;
use std::time::Duration;

use refit_module::{Context, Module, ModuleResult, Outcome, Params, Traits};
use refit_value::{Map, Value};

use super::session::Session;
use crate::modules::preflight::Gathered;
use crate::upgrade::{HopPlan, Step};

/// Notes the host's own settings, for the plan and the estimate of its duration.
#[derive(Params)]
pub struct NoteSettings {
    /// The task files of each hook. In check mode, one that does not exist is a blocker.
    hooks: Map,
    /// How long a control plane's static pods must run without a restart.
    #[param(default = 20)]
    settle: Duration,
    /// How long the cluster must stay healthy after the first worker.
    #[param(default = 0)]
    soak: Duration,
    /// The seconds that a drain gives each pod. If negative, it keeps its own.
    #[param(default = -1)]
    grace_period: i64,
    /// How long a drain may take.
    #[param(default = 600)]
    drain_timeout: Duration,
}

refit_module::register!(NoteSettings);

impl Module for NoteSettings {
    const NAMES: &[&str] = &["refit.k8s.note_settings"];
    const TRAITS: Traits = Traits::COMPUTING;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let host = &session.member()?.machine.name;
        let (mut upgrade, gathered) = (session.upgrade()?, cx.run_state::<Gathered>());
        let waits = upgrade.estimate.waits.entry(host.clone()).or_default();
        (waits.settle, waits.soak) = (self.settle, self.soak);
        waits.grace_period = self.grace_period.try_into().ok().map(Duration::from_secs);
        waits.drain_timeout = Some(self.drain_timeout);

        for (name, files) in self.hooks.named() {
            let hook = Step::from(name.to_owned());
            let is_due = |hop: &HopPlan| hop.hooks_due.contains(&hook);
            let is_run = if Step::HOP_HOOKS.contains(&hook) {
                upgrade.first_host.as_ref() == Some(host) && upgrade.plan.iter().any(is_due)
            } else {
                upgrade.hosts.contains(host)
            };
            let files = files.one_or_many().iter().filter(|it| it.is_truthy());
            let files: Vec<_> = files.map(Value::to_string).collect();
            for file in files.iter().filter(|file| cx.check && !Path::new(file).is_file()) {
                gathered.refuse(format!("The hook {file} does not exist."), None);
            }
            if is_run && !files.is_empty() {
                gathered.hooks.lock().entry((hook, files)).or_default().insert(host.clone());
            }
        }
        Ok(Outcome::unchanged())
    }
}

/// For a `rescue` in check mode: makes the host's failure a blocker, so that the check can go on
/// and show the whole plan.
#[derive(Params)]
pub struct NoteBlocker {
    /// What failed, and why.
    message: String,
}

refit_module::register!(NoteBlocker);

impl Module for NoteBlocker {
    const NAMES: &[&str] = &["refit.k8s.note_blocker"];
    const TRAITS: Traits = Traits::COMPUTING;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        cx.run_state::<Gathered>().refuse(self.message, Some(cx.step.host.to_string()));
        Ok(Outcome::unchanged())
    }
}
