//! What is left of one hop, and in which order.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::str::FromStr;

use super::{Record, Standing};
use crate::Version;

pub const BEFORE_HOP: &str = "before_hop";
pub const AFTER_CONTROL_PLANE: &str = "after_control_plane";
pub const AFTER_HOP: &str = "after_hop";
/// Noted when a hop's first control plane is begun.
pub const CONTROL_PLANE_BEGUN: &str = "control_plane_begun";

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
pub struct Work {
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
    /// The steps of the hop as a whole that this pass reaches and no run has finished.
    pub steps: Vec<&'static str>,
}

impl Work {
    pub fn new(nodes: &[Standing], hop: Version, record: &Record, pace: Pace) -> Self {
        let (mut pending, left): (Vec<_>, Vec<_>) =
            nodes.iter().filter(|node| node.needs(hop)).partition(|node| node.is_chosen);
        pending.sort_by_key(|node| (!node.is_cordoned, !node.is_damaged, !node.is_interrupted));
        let (control_planes, workers): (Vec<&Standing>, Vec<_>) =
            pending.iter().partition(|node| node.is_control_plane());

        let all_workers = || nodes.iter().filter(|node| !node.is_control_plane());
        let first_worker = workers.first().filter(|_| all_workers().all(|node| node.needs(hop)));
        let batches = batches(&workers, pace.of(all_workers().count()), first_worker.is_some());

        let is_begun = !pending.is_empty() || record.has_step(hop, BEFORE_HOP);
        let completes_control_plane = !left.iter().any(|node| node.is_control_plane())
            && (!control_planes.is_empty() || record.has_step(hop, CONTROL_PLANE_BEGUN));
        let steps = [
            (BEFORE_HOP, is_begun),
            (AFTER_CONTROL_PLANE, completes_control_plane),
            (AFTER_HOP, is_begun && (left.is_empty() || hop < record.target)),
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
            steps: (steps.into_iter())
                .filter_map(|(step, is_due)| {
                    (is_due && !record.has_step(hop, step)).then_some(step)
                })
                .collect(),
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &String> {
        self.control_planes.iter().chain(self.batches.iter().flatten())
    }

    pub fn is_empty(&self) -> bool {
        self.nodes().next().is_none() && self.steps.is_empty()
    }
}

/// No batch spans zones, or mixes interrupted nodes with untouched ones. Those left cordoned go
/// together whatever the size: the cluster cannot become healthy while one of them waits.
fn batches(workers: &[&Standing], size: usize, first_goes_alone: bool) -> Vec<Vec<String>> {
    let (cordoned, workers) = workers.split_at(workers.partition_point(|node| node.is_cordoned));
    let mut groups = indexmap::IndexMap::<_, Vec<&Standing>>::new();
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

fn names(nodes: &[&Standing]) -> Vec<String> {
    nodes.iter().map(|node| node.name.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::standing::sketch;
    use super::*;

    fn work(nodes: &str, pace: &str, finished: &[&str]) -> Work {
        let mut record = Record::new("1.33.4".parse().unwrap());
        record.steps.insert(record.target, finished.iter().map(ToString::to_string).collect());
        Work::new(&sketch(nodes), record.target, &record, pace.parse().unwrap())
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

    #[test]
    fn hop_steps_run_once_and_only_when_reached() {
        let steps = |nodes, finished| work(nodes, "1", finished).steps;
        assert_eq!(
            steps("cp1=1.32.3 w1=1.32.3", &[]),
            [BEFORE_HOP, AFTER_CONTROL_PLANE, AFTER_HOP]
        );
        assert_eq!(steps("cp1=1.32.3 -w1=1.32.3", &[]), [BEFORE_HOP, AFTER_CONTROL_PLANE]);
        assert_eq!(steps("cp1=1.32.3 -cp2=1.32.3", &[]), [BEFORE_HOP]);
        let begun = &[BEFORE_HOP, CONTROL_PLANE_BEGUN];
        assert_eq!(steps("cp1=1.33.4 w1=1.33.4", begun), [AFTER_CONTROL_PLANE, AFTER_HOP]);
        assert!(work("cp1=1.33.4 w1=1.33.4", "1", &[]).is_empty());
    }
}
