use chrono::Utc;
use refit_config::schedule::{Postponement, Timetable};
use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::queue::Turn;
use crate::modules::cluster::board;
use crate::plan::Standing;
use crate::plan::progress::{self, Progress, Stage};

/// Notes on the Node that the Plan is begun there, or finds how far an earlier run got. Outside
/// the Plan's window it stops the run instead, unless the node is to be finished. Returns
/// `is_preparing`: whether `prepare` and the drain are still to come.
#[derive(Params)]
pub struct PlanBegin {}

refit_module::register!(PlanBegin);

impl Module for PlanBegin {
    const NAMES: &[&str] = &["refit.k8s.plan_begin"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let turn = Turn::of(cx)?;
        let (node, resolved) = (turn.session.api().node(&turn.node)?, &turn.resolved);
        let (earlier, is_disturbed) = match Standing::of(&node, resolved) {
            Standing::Begun { progress, is_disturbed } if progress.can_continue(&resolved.hash) => {
                (Some(progress), is_disturbed)
            }
            _ => (None, false),
        };
        let closed = resolved.plan.window.as_ref().filter(|window| !window.contains(Utc::now()));
        match (closed, &earlier) {
            (Some(window), _) if !is_disturbed => {
                cx.run_state::<Timetable>().stop(Postponement::Window(window.clone()));
            }
            (_, Some(progress)) => cx.progress(&format!("an earlier run stopped {progress}")),
            (_, None) => {
                turn.session.change(|| turn.note(&Progress::new(&resolved.hash)))?;
            }
        }
        let is_preparing = earlier.is_none_or(|progress| progress.stage == Stage::Preparing);
        Ok(Outcome::new(cx.changed()).with("is_preparing", is_preparing))
    }
}

/// Gives the Node the Plan's label and its `postCompleteLabels`, and removes the record of the steps.
#[derive(Params)]
pub struct PlanFinish {}

refit_module::register!(PlanFinish);

impl Module for PlanFinish {
    const NAMES: &[&str] = &["refit.k8s.plan_finish"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let turn = Turn::of(cx)?;
        // A Plan may have replaced the kubelet.
        let kubelet = turn.session.api().node(&turn.node)?.kubelet();
        board::show_versions(cx, [(&turn.session.member()?.machine.name, kubelet)]);
        turn.session.change(|| {
            turn.site().forget()?;
            progress::finish(turn.session.api(), &turn.node, &turn.resolved)
        })?;
        Ok(Outcome::new(true))
    }
}
