//! An upgrade: planned from what runs, and carried by a record in the cluster.

mod hops;
mod record;
mod standing;
mod work;

use std::collections::VecDeque;

pub use hops::PlanError;
use hops::Route;
pub use record::{NodeProgress, Record};
pub use standing::Standing;
pub use work::{Pace, Work};

use super::cordon::{Cordon, UPGRADE};
use super::health::Baseline;
use super::{Api, Cluster, KubeError, Version};

pub struct Request<'a> {
    /// By default the version of the control plane.
    pub target: Option<Version>,
    pub path: &'a [Version],
    pub on_offer: &'a [Version],
    /// The machines that may be changed.
    pub chosen: &'a [String],
    pub pace: Pace,
}

pub struct Upgrade {
    pub record: Record,
    /// Kept current as nodes are begun and finished.
    pub nodes: Vec<Standing>,
    /// What this run has yet to do, hop by hop.
    pub plan: VecDeque<Work>,
    /// An earlier run ended before its time.
    pub is_resumed: bool,
    /// The hop under way, once the first change is near.
    pub hop: Option<Version>,
    is_stored: bool,
}

impl Upgrade {
    /// Changes nothing.
    pub fn plan(api: Api<'_>, cluster: &Cluster, request: &Request<'_>) -> Result<Self, KubeError> {
        let stored = Record::load(api)?;
        let nodes = Standing::of_all(api, cluster, request.chosen, stored.as_ref())?;
        let (_, newest) = standing::control_plane_span(&nodes).ok_or(PlanError::NoControlPlane)?;
        let target = request.target.unwrap_or(newest);
        let is_resumed = stored.as_ref().is_some_and(|record| !record.is_paused);
        let is_stored = stored.is_some();
        let mut record = stored.unwrap_or_else(|| Record::new(target));

        let Request { path, on_offer, .. } = *request;
        let recorded = [&record.catch_up[..], &record.hops].concat();
        let route = Route { target, path, on_offer, recorded: &recorded };
        (record.catch_up, record.hops) = route.plan(&nodes)?;
        record.target = target;

        let mut plan = VecDeque::new();
        let mut foreseen = nodes.clone();
        for &hop in &record.hops {
            hops::check_skew(&foreseen, hop)?;
            plan.push_back(Work::new(&foreseen, hop, &record, request.pace));
            foreseen.iter_mut().filter(|node| node.is_chosen).for_each(|node| node.reach(hop));
        }
        plan.retain(|work| !work.is_empty());
        Ok(Self { record, nodes, plan, is_resumed, hop: None, is_stored })
    }

    pub fn interrupted(&self) -> impl Iterator<Item = &Standing> {
        self.nodes.iter().filter(|node| node.is_interrupted)
    }

    /// Writes the record. After an interruption its first view of the cluster stands.
    pub fn start(&mut self, api: Api<'_>, baseline: &Baseline) -> Result<(), KubeError> {
        if !self.is_resumed {
            self.record.baseline.clone_from(baseline);
        }
        // An earlier run's may be days old.
        self.record.marks.clear();
        self.record.is_paused = false;
        self.is_stored = true;
        self.hop = self.plan.front().map(|work| work.version);
        self.record.save(api)
    }

    /// Takes the next hop off the plan.
    pub fn begin_hop(&mut self) -> Result<Work, KubeError> {
        self.current_hop()?;
        let work = self.plan.pop_front().ok_or(KubeError::NoRecord)?;
        self.hop = Some(work.version);
        Ok(work)
    }

    pub fn current_hop(&self) -> Result<Version, KubeError> {
        self.hop.ok_or(KubeError::NoRecord)
    }

    /// Whether a step of the hop under way is finished, for one node or for the hop as a whole.
    pub fn has_step(&self, node: Option<&str>, step: &str) -> Result<bool, KubeError> {
        let hop = self.current_hop()?;
        Ok(match node {
            None => self.record.has_step(hop, step),
            Some(node) => (self.record.unfinished.get(node))
                .is_some_and(|progress| progress.hop == hop && progress.steps.contains(step)),
        })
    }

    pub fn note_step(
        &mut self,
        api: Api<'_>,
        node: Option<&str>,
        step: &str,
    ) -> Result<(), KubeError> {
        let hop = self.current_hop()?;
        let steps = match node {
            None => self.record.steps.entry(hop).or_default(),
            Some(node) => &mut self.progress_of(node, hop).steps,
        };
        steps.insert(step.to_owned());
        self.record.save(api)
    }

    /// Gives up restoring the labels and taints of one node, or of all.
    pub fn forget_marks(&mut self, only: Option<&str>) {
        self.record.marks.retain(|node, _| only.is_some_and(|name| name != node));
    }

    /// The most watchers that were counted since the node was begun. A re-run that comes just
    /// after the API server's return would count too few.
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

    fn standing_of(&mut self, node: &str) -> Result<&mut Standing, KubeError> {
        (self.nodes.iter_mut().find(|standing| standing.node == node))
            .ok_or_else(|| KubeError::UnknownNode(node.to_owned()))
    }

    pub fn begin_node(&mut self, api: Api<'_>, node: &str) -> Result<(), KubeError> {
        let hop = self.current_hop()?;
        let standing = self.standing_of(node)?;
        standing.is_interrupted = true;
        if standing.is_control_plane() {
            self.record.steps.entry(hop).or_default().insert(work::CONTROL_PLANE_BEGUN.into());
        }
        self.progress_of(node, hop);
        self.record.save(api)
    }

    pub fn finish_node(&mut self, api: Api<'_>, node: &str) -> Result<(), KubeError> {
        let hop = self.current_hop()?;
        self.record.unfinished.remove(node);
        self.record.save(api)?;
        self.standing_of(node)?.reach(hop);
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
            Record::delete(api)?;
        } else if self.hop.is_some() {
            self.record.is_paused = !self.nodes.iter().any(|node| node.is_interrupted);
            self.record.save(api)?;
        }
        Ok(self.hop.is_some() || (self.is_stored && is_complete))
    }

    /// Which nodes have finished the hop under way, are stuck in it, and were not touched.
    pub fn summary(&self) -> Option<Summary> {
        let hop = self.hop?;
        let mut summary =
            Summary { hop, done: Vec::new(), stuck: Vec::new(), untouched: Vec::new() };
        for node in &self.nodes {
            let list = match (node.is_interrupted, node.needs(hop)) {
                (true, _) => &mut summary.stuck,
                (false, true) => &mut summary.untouched,
                (false, false) => &mut summary.done,
            };
            list.push(node.name.clone());
        }
        Some(summary)
    }
}

pub struct Summary {
    pub hop: Version,
    pub done: Vec<String>,
    pub stuck: Vec<String>,
    pub untouched: Vec<String>,
}
