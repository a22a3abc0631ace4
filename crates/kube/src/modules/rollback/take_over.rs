use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::PURPOSE;
use crate::cordon::{self, UPGRADE};
use crate::maintenance::{Note, boot};
use crate::modules::cluster::session::Session;
use crate::upgrade::UpgradeRecord;
use crate::{KubeError, Version};

/// Takes workers that are about to be rolled back out of an unfinished upgrade, so that it begins
/// them anew. A cordon of the upgrade becomes unfinished work of the rollback.
#[derive(Params)]
pub struct RollbackTakeOver {
    /// The release that they go back to.
    version: Version,
    /// The workers.
    hosts: Vec<String>,
}

refit_module::register!(RollbackTakeOver);

impl Module for RollbackTakeOver {
    const NAMES: &[&str] = &["refit.k8s.rollback_take_over"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, cluster) = (session.api(), &session.cluster);
        let members = self.hosts.iter().map(|host| cluster.member(host));
        let members = members.collect::<Result<Vec<_>, KubeError>>()?;
        let stored = UpgradeRecord::load(api)?;
        if let Some(stored) = &stored {
            let stays = |name: &str| {
                let is_worker =
                    cluster.members.iter().any(|it| it.node == name && !it.is_control_plane);
                is_worker && members.iter().all(|member| member.node != name)
            };
            let others = api.nodes()?.into_iter().filter(|node| stays(node.name()));
            let newest = others.filter_map(|node| node.kubelet()).fold(self.version, Ord::max);
            let mut record = stored.clone();
            for member in &members {
                if record.forget_progress_of(&member.node) {
                    cx.warn(format!(
                        "an upgrade ran its before_node_hook on {}, and its after_node_hook waits \
                         until that upgrade is finished",
                        member.machine.name
                    ));
                }
            }
            record.forget_workers_beyond(newest);
            if record != *stored {
                session.change(|| record.save(api))?;
            }
        }
        for member in members {
            let node = api.node(&member.node)?;
            if !cordon::Cordon::of(&node).is_ours(Some(UPGRADE)) {
                continue;
            }
            if Note::own(&node, PURPOSE)?.is_none() {
                let mut note =
                    Note::new(PURPOSE, &member.machine.name, &boot::id(&member.machine)?);
                note.baseline = stored.as_ref().map(|it| it.baseline.clone()).unwrap_or_default();
                session.change(|| note.save(api, &member.node))?;
            }
            session.change(|| cordon::hand_over(api, &member.node, UPGRADE, PURPOSE))?;
        }
        Ok(Outcome::new(cx.changed()))
    }
}
