//! What is left of one hop, and in which order.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::str::FromStr;

use super::{Gate, HopGate, NodeState, Step, UpgradeRecord};
use crate::Version;

/// How many workers go at a time.
#[derive(Clone, Copy, Debug)]
pub enum Pace {
    Count(NonZeroUsize),
    /// Of all the cluster's workers, rounded down.
    Percent(NonZeroUsize),
}

impl FromStr for Pace {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(Self::Percent),
            None => text.trim().parse().map(Self::Count),
        }
    }
}

impl Pace {
    pub fn of(self, workers: usize) -> usize {
        match self {
            Self::Count(count) => count.get(),
            Self::Percent(percent) => (workers * percent.get().min(100) / 100).max(1),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HopPlan {
    pub version: Version,
    pub control_planes: Vec<String>,
    pub batches: Vec<Vec<String>>,
    /// For each lagging worker, the releases whose kubeadm it goes through first.
    pub catch_up: BTreeMap<String, Vec<Version>>,
    /// The worker that tries the version first, if none has finished the hop yet.
    pub first_worker: Option<String>,
    /// The nodes that an earlier run left unfinished.
    pub interrupted: Vec<String>,
    /// Those of them that must be repaired before the cluster can be healthy.
    pub damaged: Vec<String>,
    /// Those of [`Step::HOP_HOOKS`] that this run gets to and no earlier run has finished.
    pub hooks_due: Vec<Step>,
    /// The gates that this run must pass in this hop.
    pub gates_due: Vec<Gate>,
    /// How many of `batches` come before the gate after the first worker: one at most.
    pub batches_before_gate: usize,
}

impl HopPlan {
    pub fn new(nodes: &[NodeState], hop: Version, record: &UpgradeRecord, pace: Pace) -> Self {
        let (mut pending, left_out): (Vec<_>, Vec<_>) =
            nodes.iter().filter(|node| node.needs(hop)).partition(|node| node.is_chosen);
        pending.sort_by_key(|node| (!node.is_cordoned, !node.is_damaged, !node.is_interrupted));
        let (control_planes, workers): (Vec<&NodeState>, Vec<_>) =
            pending.iter().partition(|node| node.is_control_plane());

        let all_workers = || nodes.iter().filter(|node| !node.is_control_plane());
        let first_worker = workers.first().filter(|_| all_workers().all(|node| node.needs(hop)));
        let gates_due = gates_due(nodes, hop, record);
        // A node that an earlier run left cordoned is finished first, so that it does not stay so
        // while the gate holds.
        let is_gate_ahead = gates_due.contains(&Gate::AfterFirstWorker)
            && (workers.first()).is_some_and(|first| {
                first.is_cordoned || !record.has_step(hop, &Step::FirstWorker)
            });
        let first_goes_alone = first_worker.is_some() || is_gate_ahead;
        let batches = batches(&workers, pace.of(all_workers().count()), first_goes_alone);

        let is_begun = !pending.is_empty() || record.has_step(hop, &Step::BeforeHop);
        let completes_control_plane = !left_out.iter().any(|node| node.is_control_plane())
            && (!control_planes.is_empty() || record.has_step(hop, &Step::ControlPlaneBegun));
        let hooks = [
            (Step::BeforeHop, is_begun),
            (Step::AfterControlPlane, completes_control_plane),
            (Step::AfterHop, is_begun && (left_out.is_empty() || hop < record.target)),
        ];
        let lagging = workers.iter().filter_map(|node| {
            let between = |it: &&Version| node.kubelet.minor < it.minor && it.minor < hop.minor;
            let releases: Vec<_> = record.catch_up.iter().filter(between).copied().collect();
            (!releases.is_empty()).then(|| (node.name.clone(), releases))
        });
        Self {
            version: hop,
            catch_up: lagging.collect(),
            control_planes: names(&control_planes),
            batches,
            damaged: (pending.iter().filter(|node| node.is_damaged))
                .map(|node| node.name.clone())
                .collect(),
            interrupted: (pending.iter().filter(|node| node.is_interrupted))
                .map(|node| node.name.clone())
                .collect(),
            first_worker: first_worker.map(|node| node.name.clone()),
            hooks_due: (hooks.into_iter())
                .filter_map(|(hook, is_reached)| {
                    (is_reached && !record.has_step(hop, &hook)).then_some(hook)
                })
                .collect(),
            gates_due,
            batches_before_gate: is_gate_ahead.into(),
        }
    }

    pub fn gates(&self) -> impl Iterator<Item = HopGate> {
        self.gates_due.iter().map(|&gate| HopGate { gate, hop: self.version })
    }

    /// The batches of this hop that wait for a gate.
    pub fn batches_behind(&self, gate: Gate) -> &[Vec<String>] {
        match gate {
            Gate::AfterControlPlane => &self.batches,
            Gate::AfterFirstWorker => &self.batches[self.batches_before_gate..],
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &String> {
        self.control_planes.iter().chain(self.batches.iter().flatten())
    }

    pub fn is_empty(&self) -> bool {
        self.nodes().next().is_none() && self.hooks_due.is_empty() && self.gates_due.is_empty()
    }
}

/// The gates of a hop that are not passed, and that this run or an earlier one gets to.
fn gates_due(nodes: &[NodeState], hop: Version, record: &UpgradeRecord) -> Vec<Gate> {
    let pending = || nodes.iter().filter(|node| node.is_chosen && node.needs(hop));
    let is_tried = record.has_step(hop, &Step::FirstWorker);
    let is_begun =
        |node: &NodeState| record.unfinished.get(&node.node).is_some_and(|it| it.hop == hop);
    // Then the gate was set only after the upgrade had gone past its place.
    let are_workers_begun =
        is_tried || nodes.iter().any(|node| !node.is_control_plane() && is_begun(node));
    let is_reached = |gate| match gate {
        Gate::AfterControlPlane => {
            !are_workers_begun
                && (pending().next().is_some() || record.has_step(hop, &Step::ControlPlaneBegun))
        }
        Gate::AfterFirstWorker => is_tried || pending().any(|node| !node.is_control_plane()),
    };
    (record.gates.iter().map(|&gate| HopGate { gate, hop }))
        .filter(|&it| (is_reached(it.gate) || record.held_at == Some(it)) && !record.has_passed(it))
        .map(|it| it.gate)
        .collect()
}

/// Leaves a gate with no node behind it in this run to the run that has one. The gate that holds
/// the upgrade stays, or a run with an earlier target could finish the upgrade and so forget it.
pub fn drop_idle_gates(plan: &mut [HopPlan], held_at: Option<HopGate>) {
    for hop in plan.iter_mut().rev() {
        let holds = |it: &HopGate| held_at == Some(*it) || !hop.batches_behind(it.gate).is_empty();
        hop.gates_due = hop.gates().filter(holds).map(|it| it.gate).collect();
        if hop.nodes().next().is_some() {
            break;
        }
    }
}

/// No batch spans zones, or mixes interrupted nodes with untouched ones. The nodes that an earlier
/// run left cordoned form the first batch, whatever `size` is, because the health check after a
/// batch could not pass while one of them was still waiting.
fn batches(workers: &[&NodeState], size: usize, first_goes_alone: bool) -> Vec<Vec<String>> {
    let (cordoned, workers) = workers.split_at(workers.partition_point(|node| node.is_cordoned));
    let mut groups = indexmap::IndexMap::<_, Vec<&NodeState>>::new();
    for (index, worker) in workers.iter().enumerate() {
        let key = (
            first_goes_alone && cordoned.is_empty() && index == 0,
            worker.is_interrupted,
            &worker.zone,
        );
        groups.entry(key).or_default().push(worker);
    }
    let rest = groups.values().flat_map(|group| group.chunks(size));
    [cordoned].into_iter().filter(|batch| !batch.is_empty()).chain(rest).map(names).collect()
}

fn names(nodes: &[&NodeState]) -> Vec<String> {
    nodes.iter().map(|node| node.name.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::node_state::sketch;
    use super::*;

    fn work(nodes: &str, pace: &str, finished: &[Step]) -> HopPlan {
        let mut record = UpgradeRecord::new("1.33.4".parse().unwrap());
        record.steps.insert(record.target, finished.iter().cloned().collect());
        HopPlan::new(&sketch(nodes), record.target, &record, pace.parse().unwrap())
    }

    #[test]
    fn the_first_goes_alone_and_batches_keep_to_a_zone() {
        let nodes = "w1=1.32.3@a w2=1.32.3@b w3=1.32.3@a w4=1.32.3@b w5=1.32.3@a w6=1.32.3@b";
        let planned = work(nodes, "34%", &[]);
        assert_eq!(planned.batches, [&["w1"][..], &["w2", "w4"], &["w6"], &["w3", "w5"]]);
        assert_eq!(planned.first_worker.as_deref(), Some("w1"));
        assert!("0".parse::<Pace>().is_err());
    }

    #[test]
    fn the_interrupted_node_comes_first() {
        let planned =
            work("cp1=1.32.3 !cp2=1.33.4 w1=1.33.4 w2=1.32.3 !w3=1.32.3 w4=1.32.3", "5", &[]);
        assert_eq!(planned.control_planes, ["cp2", "cp1"]);
        assert_eq!(planned.batches, [&["w3"][..], &["w2", "w4"]]);
        assert_eq!(planned.first_worker, None);
        let planned = work("w1=1.33.4 w2=1.32.3 !!w3=1.32.3 !!w4=1.33.4", "1", &[]);
        assert_eq!(planned.batches, [&["w3", "w4"][..], &["w2"]]);
    }

    /// The workers' batches, with `|` for each gate.
    fn gated(nodes: &str, finished: &[Step]) -> String {
        let mut record = UpgradeRecord::new("1.33.4".parse().unwrap());
        record.steps.insert(record.target, finished.iter().cloned().collect());
        record.gates = Gate::ALL.into();
        let mut plan = [HopPlan::new(&sketch(nodes), record.target, &record, "5".parse().unwrap())];
        drop_idle_gates(&mut plan, None);
        let [hop] = plan;
        let mut words: Vec<_> = hop.batches.iter().map(|batch| batch.join("+")).collect();
        for &gate in hop.gates_due.iter().rev() {
            words.insert(hop.batches.len() - hop.batches_behind(gate).len(), "|".into());
        }
        words.join(" ")
    }

    #[test]
    fn a_gate_stands_before_the_nodes_that_it_holds_back() {
        let tried = &[Step::Gate(Gate::AfterControlPlane), Step::FirstWorker];
        let begun = &tried[..1];
        assert_eq!(gated("cp1=1.32.3 w1=1.32.3 w2=1.32.3 w3=1.32.3", &[]), "| w1 | w2+w3");
        assert_eq!(gated("cp1=1.32.3 -w1=1.32.3", &[]), "");
        assert_eq!(gated("-!cp1=1.33.4 w1=1.32.3 -w2=1.32.3", &[]), "| w1");
        // A Node that joined at the new version is not the first worker.
        assert_eq!(gated("w0=1.33.4 w1=1.32.3 w2=1.32.3 w3=1.32.3", begun), "w1 | w2+w3");
        assert_eq!(gated("w1=1.32.3 !w2=1.33.4 w3=1.32.3", begun), "w2 | w1+w3");
        assert_eq!(gated("-!w1=1.33.4 w2=1.32.3 w3=1.32.3", begun), "w2 | w3");
        assert_eq!(gated("-w1=1.33.4 w2=1.32.3 w3=1.32.3", tried), "| w2+w3");
        assert_eq!(gated("w1=1.33.4 w2=1.32.3 !!w3=1.32.3", &[Step::FirstWorker]), "w3 | w2");
    }

    #[test]
    fn hop_steps_run_once_and_only_when_reached() {
        let steps = |nodes, finished: &[Step]| work(nodes, "1", finished).hooks_due;
        assert_eq!(
            steps("cp1=1.32.3 w1=1.32.3", &[]),
            [Step::BeforeHop, Step::AfterControlPlane, Step::AfterHop]
        );
        assert_eq!(steps("cp1=1.32.3 -w1=1.32.3", &[]), [Step::BeforeHop, Step::AfterControlPlane]);
        assert_eq!(steps("cp1=1.32.3 -cp2=1.32.3", &[]), [Step::BeforeHop]);
        let begun = &[Step::BeforeHop, Step::ControlPlaneBegun];
        assert_eq!(steps("cp1=1.33.4 w1=1.33.4", begun), [Step::AfterControlPlane, Step::AfterHop]);
        assert!(work("cp1=1.33.4 w1=1.33.4", "1", &[]).is_empty());
    }
}
