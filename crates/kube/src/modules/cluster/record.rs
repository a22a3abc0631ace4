use refit_module::{Choice, Context, Module, ModuleResult, Outcome, Params};
use refit_value::map;
use refit_value::{Map, Value};

use super::session::Session;
use crate::Version;
use crate::upgrade::Work;

/// Notes the progress of the planned upgrade in the cluster, where the next run finds it.
#[derive(Params)]
pub struct Record {
    /// `upgrade_started` writes the hops and the health baseline.
    /// `hop_started` returns the next `hop` and the number of `hops_left` after it.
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

refit_module::register!(Record);

impl Module for Record {
    const NAMES: &[&str] = &["refit.k8s.record"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        session.confirm_lease()?;
        let (api, mut upgrade) = (session.api(), session.upgrade()?);
        match self.event {
            Milestone::UpgradeStarted => upgrade.start(api, &session.shared.baseline.lock())?,
            Milestone::HopStarted => {
                let hop = describe(upgrade.begin_hop()?);
                return Ok(Outcome::unchanged()
                    .with("hop", hop)
                    .with("hops_left", upgrade.plan.len()));
            }
            Milestone::NodeStarted => upgrade.begin_node(api, &session.member()?.node)?,
            Milestone::NodeFinished => upgrade.finish_node(api, &session.member()?.node)?,
            Milestone::UpgradeFinished => return Ok(Outcome::new(upgrade.finish(api)?)),
        }
        Ok(Outcome::new(true))
    }
}

fn describe(work: Work) -> Map {
    map! {
        "catch_up" => catch_up(&work),
        "version" => work.version.to_string(),
        "control_planes" => work.control_planes,
        "workers" => work.batches.concat(),
        "batch_sizes" => work.batches.iter().map(Vec::len).collect::<Value>(),
        "first_worker" => work.first_worker,
        "damaged" => work.damaged,
        "steps" => work.steps,
    }
}

/// By host.
pub(super) fn catch_up(work: &Work) -> Map {
    let words = |releases: &[Version]| releases.iter().map(Version::to_string).collect::<Value>();
    work.catch_up.iter().map(|(host, releases)| (host, words(releases))).collect()
}
