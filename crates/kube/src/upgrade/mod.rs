//! The state of an upgrade.
//!
//! What outlives a run is in the cluster: the versions that the nodes run, and an [`UpgradeRecord`]
//! in a ConfigMap. Each run reads both into one [`Upgrade`], which holds a [`HopPlan`] for every hop
//! that is left and saves each finished [`Step`] to the record. A hop takes the cluster to one
//! version on the way to the target, since kubeadm cannot skip a minor version.
//!
//! Playbooks read the [`Upgrade`] as the variable `upgrade_plan`, and change it only through the
//! modules `refit.k8s.record`, `refit.k8s.checkpoint` and `refit.k8s.gate`.

pub mod estimate;
mod gate;
mod hop_plan;
mod node_state;
mod record;
mod rollback;
mod route;
mod step;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use estimate::Estimate;
pub use gate::{APPROVAL_VARIABLE, Gate, Gates, HopGate, Opener};
pub use hop_plan::{HopPlan, Pace};
pub use node_state::NodeState;
pub use record::{NodeProgress, UpgradeRecord};
use route::Route;
pub use route::{LARGEST_KUBELET_LAG, PlanError};
pub use step::Step;

use super::cordon::{Cordon, UPGRADE};
use super::health::Baseline;
use super::{Api, Cluster, KubeError, Version};

pub struct Request<'a> {
    /// By default the version of the control plane.
    pub target: Option<Version>,
    pub path: &'a [Version],
    pub on_offer: &'a [Version],
    /// The hosts that may be changed.
    pub chosen: &'a [String],
    pub first_host: Option<String>,
    pub pace: Pace,
    pub gates: Gates,
}

pub struct Upgrade {
    pub record: UpgradeRecord,
    /// Kept current as nodes are begun and finished.
    pub nodes: Vec<NodeState>,
    /// The hops in which this run has something to do.
    pub plan: Vec<HopPlan>,
    /// The chosen hosts that those hops change.
    pub hosts: Vec<String>,
    /// The host for the tasks that run once a hop. It need not be one that is changed.
    pub first_host: Option<String>,
    pub gates: Gates,
    /// An earlier run failed, was held or was killed, and this one finishes its work.
    pub is_resumed: bool,
    /// That run has fetched and rehearsed every hop of this one.
    pub is_prepared: bool,
    /// The hop under way. It is set as soon as the preparation is over.
    pub hop: Option<Version>,
    pub estimate: Estimate,
    /// How many hops of `plan` this run has begun.
    hops_begun: usize,
    /// The record exists in the cluster.
    is_stored: bool,
}

impl Upgrade {
    /// Works out what is left to do from the running cluster and its record. Changes nothing.
    pub fn plan(api: Api<'_>, cluster: &Cluster, request: &Request<'_>) -> Result<Self, KubeError> {
        let stored = UpgradeRecord::load(api)?;
        let nodes = NodeState::of_all(api, cluster, request.chosen, stored.as_ref())?;
        let (_, newest) =
            node_state::control_plane_span(&nodes).ok_or(PlanError::NoControlPlane)?;
        let target = request.target.unwrap_or(newest);
        let is_resumed = stored.as_ref().is_some_and(|record| !record.is_paused);
        let is_prepared = is_resumed && stored.as_ref().is_some_and(|it| it.target >= target);
        let is_stored = stored.is_some();
        let mut record = stored.unwrap_or_else(|| UpgradeRecord::new(target));

        let Request { path, on_offer, .. } = *request;
        let recorded = [&record.catch_up[..], &record.hops].concat();
        let route = Route { target, path, on_offer, recorded: &recorded };
        (record.catch_up, record.hops) = route.plan(&nodes)?;
        record.target = target;
        record.gates.extend(request.gates.openers.keys());

        let mut plan = Vec::new();
        let mut foreseen = nodes.clone();
        for &hop in &record.hops {
            route::check_skew(&foreseen, hop)?;
            plan.push(HopPlan::new(&foreseen, hop, &record, request.pace));
            foreseen.iter_mut().filter(|node| node.is_chosen).for_each(|node| node.reach(hop));
        }
        hop_plan::drop_idle_gates(&mut plan, record.held_at);
        plan.retain(|hop| !hop.is_empty());
        let changed: BTreeSet<_> = plan.iter().flat_map(HopPlan::nodes).collect();
        let hosts = request.chosen.iter().filter(|host| changed.contains(host)).cloned().collect();
        let first_host = request.first_host.clone();
        Ok(Self {
            record,
            nodes,
            plan,
            hosts,
            first_host,
            gates: request.gates.clone(),
            is_resumed,
            is_prepared,
            hop: None,
            estimate: Estimate::default(),
            hops_begun: 0,
            is_stored,
        })
    }

    pub fn hops_left(&self) -> &[HopPlan] {
        &self.plan[self.hops_begun..]
    }

    /// Whether [`Self::start`] has written the record and a hop is left, so that one may begin.
    pub fn is_hop_due(&self) -> bool {
        self.hop.is_some() && !self.hops_left().is_empty()
    }

    pub fn oldest_version(&self) -> Version {
        self.nodes.iter().map(NodeState::version).min().unwrap_or(self.record.target)
    }

    /// For all that this run has left to do, without its hooks and gates.
    pub fn time_left(&self) -> Duration {
        self.estimate.left(&self.plan, Instant::now())
    }

    pub fn last_hop_begun(&self) -> Option<&HopPlan> {
        self.plan[..self.hops_begun].last()
    }

    pub fn interrupted(&self) -> impl Iterator<Item = &NodeState> {
        self.nodes.iter().filter(|node| node.is_interrupted)
    }

    /// Writes the record. A resumed upgrade keeps the health baseline of its first run, so that
    /// what that run broke is not tolerated.
    pub fn start(&mut self, api: Api<'_>, baseline: &Baseline) -> Result<(), KubeError> {
        if !self.is_resumed {
            self.record.baseline.clone_from(baseline);
        }
        // The labels and taints that an earlier run saved may be days old, so they are not restored.
        self.record.marks.clear();
        self.record.is_paused = false;
        self.is_stored = true;
        self.hop = self.hops_left().first().map(|hop| hop.version);
        self.record.save(api)
    }

    /// Moves on to the next hop of the plan. Fails unless [`Self::start`] came first.
    pub fn begin_hop(&mut self) -> Result<&HopPlan, KubeError> {
        self.current_hop()?;
        let next = self.plan.get(self.hops_begun).ok_or(KubeError::NoRecord)?;
        self.hops_begun += 1;
        self.hop = Some(next.version);
        Ok(next)
    }

    fn current_hop(&self) -> Result<Version, KubeError> {
        self.hop.ok_or(KubeError::NoRecord)
    }

    /// Whether a step of the hop under way is finished, for one node or for the hop as a whole.
    pub fn has_step(&self, node: Option<&str>, step: &Step) -> Result<bool, KubeError> {
        let hop = self.current_hop()?;
        Ok(match node {
            None => self.record.has_step(hop, step),
            Some(node) => (self.record.unfinished.get(node))
                .is_some_and(|progress| progress.hop == hop && progress.steps.contains(step)),
        })
    }

    pub fn finish_step(
        &mut self,
        api: Api<'_>,
        node: Option<&str>,
        step: Step,
    ) -> Result<(), KubeError> {
        let hop = self.current_hop()?;
        let steps = match node {
            None => self.record.steps.entry(hop).or_default(),
            Some(node) => &mut self.progress_of(node, hop).steps,
        };
        steps.insert(step);
        self.record.save(api)
    }

    /// Gives up restoring the labels and taints of one node, or of all.
    pub fn forget_marks(&mut self, only: Option<&str>) {
        self.record.marks.retain(|node, _| only.is_some_and(|name| name != node));
    }

    /// The highest count of endpoint watchers since the node was begun, `now` included. It is
    /// recorded because a re-run just after the API server's restart would count too few.
    pub fn most_watchers(&mut self, api: Api<'_>, node: &str, now: u64) -> Result<u64, KubeError> {
        let Some(progress) = self.record.unfinished.get_mut(node) else { return Ok(now) };
        if progress.watchers >= now {
            return Ok(progress.watchers);
        }
        progress.watchers = now;
        self.record.save(api).map(|()| now)
    }

    fn progress_of(&mut self, node: &str, hop: Version) -> &mut NodeProgress {
        let fresh = NodeProgress { hop, steps: [].into(), watchers: 0 };
        let progress = self.record.unfinished.entry(node.to_owned()).or_insert(fresh.clone());
        if progress.hop != hop {
            *progress = fresh;
        }
        progress
    }

    fn state_of(&mut self, node: &str) -> Result<&mut NodeState, KubeError> {
        (self.nodes.iter_mut().find(|state| state.node == node))
            .ok_or_else(|| KubeError::UnknownNode(node.to_owned()))
    }

    pub fn begin_node(&mut self, api: Api<'_>, node: &str) -> Result<(), KubeError> {
        let hop = self.current_hop()?;
        self.require_gates_passed(node)?;
        let state = self.state_of(node)?;
        state.is_interrupted = true;
        let host = state.name.clone();
        if state.is_control_plane() {
            self.record.steps.entry(hop).or_default().insert(Step::ControlPlaneBegun);
        }
        self.estimate.begin(&host, hop, Instant::now());
        self.progress_of(node, hop);
        self.record.save(api)
    }

    pub fn finish_node(&mut self, api: Api<'_>, node: &str) -> Result<(), KubeError> {
        let hop = self.current_hop()?;
        if !self.state_of(node)?.is_control_plane() {
            self.record.steps.entry(hop).or_default().insert(Step::FirstWorker);
        }
        self.record.unfinished.remove(node);
        self.record.save(api)?;
        let state = self.state_of(node)?;
        state.reach(hop);
        let host = state.name.clone();
        self.estimate.finish(&host, hop, Instant::now());
        Ok(())
    }

    /// Confirms that the chosen nodes are at the target and free of the upgrade's cordons. The
    /// record goes once that is true of every node. Tells whether anything was written.
    pub fn finish(&mut self, api: Api<'_>) -> Result<bool, KubeError> {
        let target = self.record.target;
        let chosen = |name: &str| self.nodes.iter().any(|node| node.is_chosen && node.node == name);
        let mut left = Vec::new();
        for node in api.nodes()?.iter().filter(|node| chosen(node.name())) {
            if Cordon::of(node).is_ours(Some(UPGRADE)) {
                left.push(format!("{} is still cordoned by the upgrade", node.name()));
            }
            if node.kubelet() < Some(target) {
                left.push(format!(
                    "{} runs kubelet {}",
                    node.name(),
                    node.status.node_info.kubelet_version
                ));
            }
        }
        KubeError::unless_blocked(format!("the upgrade to {target} is not complete"), left)?;

        let is_complete = !self.nodes.iter().any(|node| node.needs(target));
        if self.is_stored && is_complete {
            UpgradeRecord::delete(api)?;
        } else if self.hop.is_some() {
            self.record.is_paused = !self.nodes.iter().any(|node| node.is_interrupted);
            self.record.save(api)?;
        }
        Ok(self.hop.is_some() || (self.is_stored && is_complete))
    }
}
