//! How long an upgrade takes: from usual times and the run's own settings at first, and then from
//! the nodes that are done.

use std::collections::{BTreeMap, HashMap};
use std::slice;
use std::time::{Duration, Instant};

use super::HopPlan;
use crate::Version;

/// The backup of one control plane.
pub const BACKUP: Duration = Duration::from_secs(10);
/// `kubeadm upgrade` on a control plane, which restarts four static pods in turn.
pub const KUBEADM: Duration = Duration::from_mins(2);
/// Installing the binaries, restarting the kubelet and waiting for Ready.
pub const KUBELET: Duration = Duration::from_secs(20);
/// Until the replacements of evicted pods are ready.
pub const POD_START: Duration = Duration::from_secs(10);
/// One kubeadm of a minor version that a worker has missed.
const CATCH_UP: Duration = Duration::from_secs(10);
/// What is left of a node that has taken longer than expected.
const OVERDUE: Duration = Duration::from_secs(5);

/// What the settings and the pods of one node add to the usual times.
#[derive(Clone, Copy, Default)]
pub struct Waits {
    pub settle: Duration,
    pub soak: Duration,
    /// Of the pods that its drain evicts, if there are any.
    pub longest_grace_period: Option<Duration>,
    /// What the drain gives each pod instead of its own.
    pub grace_period: Option<Duration>,
    pub drain_timeout: Option<Duration>,
}

impl Waits {
    fn drain(self) -> Duration {
        let Some(longest) = self.longest_grace_period else { return Duration::ZERO };
        let grace = self.grace_period.unwrap_or(longest);
        grace.min(self.drain_timeout.unwrap_or(grace)) + POD_START
    }
}

#[derive(Clone, Copy)]
struct Timing {
    begun: Instant,
    took: Option<Duration>,
}

/// A control plane or a batch of workers, in one hop.
pub struct Round<'a> {
    hop: &'a HopPlan,
    hosts: &'a [String],
    pub is_control_plane: bool,
    /// kubeadm and the kubelet.
    pub work: Duration,
    pub drain: Duration,
    /// Settling and soaking, which take as long on a fast cluster as on a slow one.
    pub fixed: Duration,
}

/// Nodes go by their hosts' names.
#[derive(Default)]
pub struct Estimate {
    pub waits: HashMap<String, Waits>,
    timings: HashMap<String, BTreeMap<Version, Timing>>,
}

impl Estimate {
    pub(super) fn begin(&mut self, host: &str, hop: Version, now: Instant) {
        let timing = Timing { begun: now, took: None };
        self.timings.entry(host.to_owned()).or_default().insert(hop, timing);
    }

    pub(super) fn finish(&mut self, host: &str, hop: Version, now: Instant) {
        if let Some(timing) = self.timings.get_mut(host).and_then(|hops| hops.get_mut(&hop)) {
            timing.took = Some(now.duration_since(timing.begun));
        }
    }

    pub fn rounds<'a>(&self, plan: &'a [HopPlan]) -> Vec<Round<'a>> {
        let mut rounds = Vec::new();
        for hop in plan {
            let control_planes = hop.control_planes.iter().map(slice::from_ref);
            rounds.extend(control_planes.map(|host| self.round(hop, host, true)));
            rounds.extend(hop.batches.iter().map(|batch| self.round(hop, batch, false)));
        }
        rounds
    }

    fn round<'a>(
        &self,
        hop: &'a HopPlan,
        hosts: &'a [String],
        is_control_plane: bool,
    ) -> Round<'a> {
        let none = Duration::ZERO;
        let mut round =
            Round { hop, hosts, is_control_plane, work: none, drain: none, fixed: none };
        // The nodes of a batch go through each step together, so the slowest sets the time.
        for host in hosts {
            let waits = self.waits.get(host).copied().unwrap_or_default();
            let missed: Duration =
                hop.catch_up.get(host).into_iter().flatten().map(|_| CATCH_UP).sum();
            let (work, fixed) = if is_control_plane {
                (KUBEADM, waits.settle)
            } else if hop.first_worker.as_ref() == Some(host) {
                (missed, waits.soak)
            } else {
                (missed, none)
            };
            round.work = round.work.max(work + KUBELET);
            round.drain = round.drain.max(waits.drain());
            round.fixed = round.fixed.max(fixed);
        }
        round
    }

    fn timing(&self, host: &str, hop: &HopPlan) -> Option<Timing> {
        self.timings.get(host)?.get(&hop.version).copied()
    }

    /// Known once all its nodes are done.
    fn took(&self, round: &Round<'_>) -> Option<Duration> {
        (round.hosts.iter()).try_fold(Duration::ZERO, |longest, host| {
            Some(longest.max(self.timing(host, round.hop)?.took?))
        })
    }

    /// The time that the finished rounds of one kind took, as a multiple of what was expected.
    fn correction(&self, rounds: &[Round<'_>], is_control_plane: bool) -> f64 {
        let (mut actual, mut expected) = (Duration::ZERO, Duration::ZERO);
        for round in rounds.iter().filter(|round| round.is_control_plane == is_control_plane) {
            // An earlier run did part of such a node's work, so it says nothing of the others.
            let is_repair = round.hosts.iter().any(|host| round.hop.interrupted.contains(host));
            if let Some(took) = self.took(round).filter(|_| !is_repair) {
                actual += took.saturating_sub(round.fixed);
                expected += round.work + round.drain;
            }
        }
        if expected.is_zero() { 1.0 } else { actual.div_duration_f64(expected) }
    }

    /// The backups that are still to come.
    pub fn backups(&self, plan: &[HopPlan]) -> Duration {
        let is_ahead = |hop: &&HopPlan| hop.nodes().all(|host| self.timing(host, hop).is_none());
        plan.iter().filter(is_ahead).flat_map(|hop| &hop.control_planes).map(|_| BACKUP).sum()
    }

    pub(super) fn left(&self, plan: &[HopPlan], now: Instant) -> Duration {
        let rounds = self.rounds(plan);
        let [of_workers, of_control_planes] = [false, true].map(|it| self.correction(&rounds, it));
        let left = rounds.iter().filter(|round| self.took(round).is_none()).map(|round| {
            let correction = if round.is_control_plane { of_control_planes } else { of_workers };
            let whole = (round.work + round.drain).mul_f64(correction) + round.fixed;
            let timings = round.hosts.iter().filter_map(|host| self.timing(host, round.hop));
            let spent = timings.map(|timing| now.duration_since(timing.begun)).max();
            whole.saturating_sub(spent.unwrap_or_default()).max(OVERDUE)
        });
        left.sum::<Duration>() + self.backups(plan)
    }
}

/// No more exact than an estimate is: `45 s`, `6 min`, `2 h 10 min`.
pub fn about(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let (minutes, tens) = ((seconds + 30) / 60, (seconds + 300) / 600);
    match (seconds, minutes) {
        (..60, _) => format!("{seconds} s"),
        (_, ..90) => format!("{minutes} min"),
        _ if tens.is_multiple_of(6) => format!("{} h", tens / 6),
        _ => format!("{} h {} min", tens / 6, tens % 6 * 10),
    }
}

#[cfg(test)]
mod tests {
    use super::super::UpgradeRecord;
    use super::super::node_state::sketch;
    use super::*;

    #[test]
    fn finished_workers_correct_the_others_but_not_a_soak() {
        let hop = "1.33.4".parse().unwrap();
        let nodes = sketch("w1=1.32.3 w2=1.32.3 w3=1.32.3 w4=1.32.3");
        let plan = [HopPlan::new(&nodes, hop, &UpgradeRecord::new(hop), "2".parse().unwrap())];
        let (mut estimate, start) = (Estimate::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        estimate.waits.entry("w1".into()).or_default().soak = Duration::from_secs(100);
        estimate.waits.entry("w3".into()).or_default().longest_grace_period =
            Some(Duration::from_secs(30));
        assert_eq!(estimate.left(&plan, at(0)).as_secs(), 120 + 60 + 20);

        estimate.begin("w1", hop, at(0));
        assert_eq!(estimate.left(&plan, at(130)).as_secs(), 5 + 60 + 20);
        estimate.finish("w1", hop, at(140));
        assert_eq!(estimate.left(&plan, at(140)).as_secs(), 2 * (60 + 20));
    }

    #[test]
    fn long_times_are_rounded() {
        let texts = [45, 89, 350, 7_100, 7_790].map(|it| about(Duration::from_secs(it)));
        assert_eq!(texts, ["45 s", "1 min", "6 min", "2 h", "2 h 10 min"]);
    }
}
