use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use super::PURPOSE;
use crate::cordon::{Cordon, UPGRADE};
use crate::maintenance::Note;
use crate::modules::cluster::session::Session;
use crate::modules::settings;
use crate::objects::Node;
use crate::program::in_parallel;
use crate::upgrade::{LARGEST_KUBELET_LAG, NodeState, UpgradeRecord};
use crate::{KubeError, Member, Version};

/// Refuses a rollback of control planes, or one that the skew rules forbid. Returns the `work` of
/// each worker that has some, the hosts that an upgrade `left_cordoned`, and whether that upgrade
/// `is_unfinished`.
#[derive(Params)]
pub struct RollbackPlan {
    /// The release to go back to.
    version: Value,
    /// The hosts that may be changed.
    #[param(required)]
    hosts: Vec<String>,
    /// The user has chosen them, with --limit or a selector.
    chosen: bool,
    /// Every worker may be among them.
    all: bool,
}

refit_module::register!(RollbackPlan);

impl Module for RollbackPlan {
    const NAMES: &[&str] = &["refit.k8s.rollback_plan"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (session, version) = (Session::of(cx)?, settings::version(&self.version)?);
        let (api, workers) = (session.api(), self.workers(&session.cluster.members)?);
        let record = UpgradeRecord::load(api)?;
        let hosts: Vec<_> = workers.iter().map(|it| it.machine.name.clone()).collect();
        let states = NodeState::of_all(api, &session.cluster, &hosts, record.as_ref())?;
        let what = format!("the workers cannot go back to {version}");
        KubeError::unless_blocked(what, skew_faults(&states, version))?;

        let nodes = api.nodes()?;
        let work = in_parallel(&workers, |member| {
            work(member, nodes.iter().find(|node| node.name() == member.node)?, version)
        });
        let work: Map = hosts.iter().zip(work).filter_map(|(host, it)| Some((host, it?))).collect();
        let cordoned = states.iter().filter(|it| it.is_chosen && it.is_cordoned);
        Ok(Outcome::unchanged()
            .with("version", version.to_string())
            .with("work", work)
            .with("left_cordoned", cordoned.map(|it| &it.name).collect::<Value>())
            .with("is_unfinished", record.is_some()))
    }
}

impl RollbackPlan {
    fn workers<'a>(&self, members: &'a [Member]) -> Result<Vec<&'a Member>, Failure> {
        let (control_planes, workers): (Vec<_>, Vec<_>) = (members.iter())
            .filter(|member| self.hosts.contains(&member.machine.name))
            .partition(|member| member.is_control_plane);
        if self.chosen && !control_planes.is_empty() {
            let names: Vec<_> = control_planes.iter().map(|it| it.machine.name.as_str()).collect();
            return Err(Failure::new(format!(
                "a control plane cannot be rolled back, so leave out {}. restore_control_plane \
                 brings back the control planes from a backup",
                names.join(", ")
            )));
        }
        let count = members.iter().filter(|member| !member.is_control_plane).count();
        if !self.all && (!self.chosen || (count > 1 && workers.len() == count)) {
            return Err(Failure::new(
                "this would roll back every worker. Choose some with --limit or node_selector, or \
                 set rollback_all_workers",
            ));
        }
        Ok(workers)
    }
}

fn skew_faults(nodes: &[NodeState], version: Version) -> Vec<String> {
    // Before 1.25 a kubelet could lag by one minor version less.
    let lag = LARGEST_KUBELET_LAG - u32::from(version.minor < 25);
    let fault = |node: &NodeState| match node.components {
        Some((_, newest))
            if newest.major != version.major || version.minor + lag < newest.minor =>
        {
            Some(format!(
                "version skew: a kubelet may be at most {lag} minor versions behind control plane \
                 {}, which runs {newest}",
                node.name
            ))
        }
        Some((oldest, _)) if oldest.minor < version.minor => Some(format!(
            "version skew: a kubelet may not be ahead of control plane {}, which runs {oldest}",
            node.name
        )),
        None if node.is_chosen && node.kubelet < version => Some(format!(
            "{} runs {}, which is older; upgrade_workers takes it forward",
            node.name, node.kubelet
        )),
        _ => None,
    };
    nodes.iter().filter_map(fault).collect()
}

/// A new kubelet that never started has not told the Node its version, so the files count too.
fn work(member: &Member, node: &Node, version: Version) -> Option<String> {
    let machine = &member.machine;
    let found = [node.kubelet(), machine.kubelet_version(), machine.kubeadm_version()];
    let is_begun = Note::of(node).is_some_and(|note| note.purpose == PURPOSE)
        && (node.spec.unschedulable || !machine.kubelet_is_running());
    match found.into_iter().flatten().filter(|it| *it != version).max() {
        Some(newest) => Some(format!("{newest} to {version}")),
        None if is_begun || Cordon::of(node).is_ours(Some(UPGRADE)) => {
            Some(format!("restart the kubelet of {version}"))
        }
        None => None,
    }
}
