use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::image;
use super::queue::Turn;
use super::settings::Settings;

/// Readies the node for the Plan, before it is disturbed: waits for a step that an earlier version
/// left running, requires room for the Secrets, and pulls the images.
#[derive(Params)]
pub struct PlanCheck {
    #[param(flatten)]
    settings: Settings,
}

refit_module::register!(PlanCheck);

impl Module for PlanCheck {
    const NAMES: &[&str] = &["refit.k8s.plan_check"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let turn = Turn::of(cx)?;
        let (site, attempt) = (turn.site(), turn.progress()?.attempt);
        match site.last_job()? {
            Some(id) if id.contains(&attempt) => return Ok(Outcome::unchanged()),
            Some(id) => {
                site.outlast(&id, self.settings.patience(), cx)?;
                site.machine.host.acknowledge(&id);
            }
            None => {}
        }
        site.require_room()?;
        for container in turn.resolved.plan.containers() {
            image::provide(cx, &turn.resolved, container, self.settings.socket.as_ref())?;
        }
        Ok(Outcome::new(cx.changed()))
    }
}
