use refit_module::{Choice, Context, Module, ModuleResult, Outcome, Params};
use refit_value::Value;

use super::session::Session;
use super::{board, upgrade_plan};
use crate::Member;
use crate::last_run::LastRun;
use crate::upgrade::Step;

/// Records the progress of the planned upgrade in the cluster, where the next run finds it.
#[derive(Params)]
pub struct RecordProgress {
    /// `upgrade_started` writes the hops and the health baseline.
    /// `hop_started` makes the next hop `upgrade_plan.hop`, and returns `hops_left` and that `hop`, whose `steps` are the hooks that are due.
    /// `upgrade_finished` confirms versions and cordons, and removes the record once every node is done.
    event: Milestone,
}

#[derive(Choice, Clone, Copy)]
enum Milestone {
    UpgradeStarted,
    HopStarted,
    NodeStarted,
    NodeFinished,
    UpgradeFinished,
}

refit_module::register!(RecordProgress);

impl Module for RecordProgress {
    const NAMES: &[&str] = &["refit.k8s.record"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        session.confirm_lease()?;
        let (api, mut upgrade) = (session.api(), session.upgrade()?);
        match self.event {
            Milestone::UpgradeStarted => {
                upgrade.record.last_run = Some(LastRun::new(cx.invocation(), &**cx.sink()));
                upgrade.start(api, &session.shared.baseline.lock())?;
                upgrade_plan::publish(cx, &upgrade);
            }
            Milestone::HopStarted => {
                let hop = upgrade.begin_hop()?;
                let steps: Value = hop.hooks_due.iter().map(Step::to_string).collect();
                let hop = upgrade_plan::describe_hop(hop).with("steps", steps);
                upgrade_plan::publish(cx, &upgrade);
                let hops_left = upgrade.hops_left().len();
                return Ok(Outcome::unchanged().with("hop", hop).with("hops_left", hops_left));
            }
            Milestone::NodeStarted => {
                let Member { machine, node, .. } = session.member()?;
                let boot_id = machine.host.session()?.boot_id.clone();
                session.shared.boot_ids.lock().insert(machine.name.clone(), boot_id);
                upgrade.begin_node(api, node)?;
            }
            Milestone::NodeFinished => {
                let member = session.member()?;
                upgrade.finish_node(api, &member.node)?;
                board::show_upgraded(cx, &upgrade, &member.machine.name);
            }
            Milestone::UpgradeFinished => return Ok(Outcome::new(upgrade.finish(api)?)),
        }
        Ok(Outcome::new(true))
    }
}
