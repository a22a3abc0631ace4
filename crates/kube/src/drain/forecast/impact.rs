//! What the drains do to each workload, even if nothing holds them up.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::Judge;
use crate::drain::predict::must_leave;
use crate::drain::{Cause, Obstacle};
use crate::objects::Pod;

#[derive(Default)]
pub struct Impact {
    /// Those that have a pod on a drained node.
    pub workloads: Vec<Moved>,
    /// By Node, among the pods that leave it.
    pub longest_grace_period: BTreeMap<String, Duration>,
}

pub struct Moved {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub pods: usize,
    pub leaving: usize,
    pub harms: Vec<Harm>,
}

/// The first three hold the Nodes.
pub enum Harm {
    /// It is a pod with no controller.
    Deleted(Vec<String>),
    OnlyPod(Vec<String>),
    /// All its ready pods are in one batch, and no budget makes them take turns.
    Together(Vec<String>),
    Stranded {
        pods: usize,
        why: String,
    },
    /// These emptyDir volumes.
    LosesData(Vec<String>),
    /// It is a Job.
    Interrupted,
}

impl Moved {
    pub fn title(&self) -> String {
        format!("{} {}/{}", self.kind, self.namespace, self.name)
    }

    pub fn is_down(&self) -> bool {
        (self.harms.iter())
            .any(|it| matches!(it, Harm::Deleted(_) | Harm::OnlyPod(_) | Harm::Together(_)))
    }
}

/// The kind and the name. A Deployment names its ReplicaSets after itself and the pods' template.
fn workload_of(pod: &Pod) -> (&str, &str) {
    let Some(owner) = pod.metadata.controller() else { return ("Pod", &pod.metadata.name) };
    let hash = pod.metadata.labels.get("pod-template-hash").filter(|_| owner.kind == "ReplicaSet");
    let deployment =
        hash.and_then(|hash| owner.name.strip_suffix(hash.as_str())?.strip_suffix('-'));
    deployment.map_or((owner.kind.as_str(), owner.name.as_str()), |name| ("Deployment", name))
}

impl Judge<'_> {
    /// `batches_of` has the batches of each pod that leaves.
    pub(super) fn impact(
        &self,
        batches_of: &HashMap<usize, Vec<usize>>,
        obstacles: &[Obstacle],
    ) -> Impact {
        let stranded: HashMap<_, _> = (obstacles.iter())
            .filter_map(|it| match &it.cause {
                Cause::Stranded { why } => Some((it.pod.as_str(), why)),
                _ => None,
            })
            .collect();
        let mut workloads = BTreeMap::<_, Vec<usize>>::new();
        for (number, it) in self.pods.iter().enumerate().filter(|(_, it)| must_leave(&it.pod)) {
            let key = (it.pod.metadata.namespace.as_str(), workload_of(&it.pod));
            workloads.entry(key).or_default().push(number);
        }

        let mut impact = Impact::default();
        for ((namespace, (kind, name)), own) in workloads {
            let leaving = own.iter().filter(|number| batches_of.contains_key(number));
            let leaving: Vec<_> = leaving.map(|&number| &self.pods[number].pod).collect();
            let Some(first) = leaving.first() else { continue };
            let mut harms = Vec::from_iter(match kind {
                _ if first.metadata.controller().is_none() => {
                    Some(Harm::Deleted(vec![first.spec.node_name.clone()]))
                }
                "Job" => Some(Harm::Interrupted),
                _ => self.outage(&own, batches_of),
            });
            let whys: Vec<_> = leaving
                .iter()
                .filter_map(|pod| stranded.get(pod.metadata.id().as_str()).copied())
                .collect();
            harms.extend(
                whys.first().map(|&why| Harm::Stranded { pods: whys.len(), why: why.clone() }),
            );
            let volumes = leaving.iter().flat_map(|pod| &pod.spec.volumes);
            let volumes: BTreeSet<_> =
                volumes.filter(|it| it.empty_dir.is_some()).map(|it| it.name.clone()).collect();
            if !volumes.is_empty() {
                harms.push(Harm::LosesData(volumes.into_iter().collect()));
            }
            for pod in &leaving {
                let seconds = pod.spec.termination_grace_period_seconds.clamp(0, i32::MAX.into());
                let longest =
                    impact.longest_grace_period.entry(pod.spec.node_name.clone()).or_default();
                *longest = Duration::from_secs(seconds.unsigned_abs()).max(*longest);
            }
            impact.workloads.push(Moved {
                kind: kind.to_owned(),
                namespace: namespace.to_owned(),
                name: name.to_owned(),
                pods: own.len(),
                leaving: leaving.len(),
                harms,
            });
        }
        impact
    }

    /// Whether the workload with these pods is left without a ready one.
    fn outage(&self, own: &[usize], batches_of: &HashMap<usize, Vec<usize>>) -> Option<Harm> {
        let ready: Vec<_> =
            own.iter().copied().filter(|&it| self.pods[it].pod.is_ready()).collect();
        let first = *ready.first()?;
        let takes_all = |batch: &usize| {
            ready.iter().all(|pod| batches_of.get(pod).is_some_and(|own| own.contains(batch)))
        };
        // The last pod of cluster DNS goes only once another is ready.
        let is_dns = self.dns.iter().any(|(_, pods)| pods.contains(&first));
        if is_dns || !batches_of.get(&first)?.iter().any(takes_all) {
            return None;
        }
        let nodes: BTreeSet<_> =
            ready.iter().map(|&it| &self.pods[it].pod.spec.node_name).collect();
        let nodes = nodes.into_iter().cloned().collect();
        if ready.len() == 1 {
            return Some(Harm::OnlyPod(nodes));
        }
        let takes_turns = self.covering[first].iter().any(|budget| {
            budget.status.desired_healthy > 0
                && self.consent.is_held_by(&self.pods[first].pod, budget)
        });
        (!takes_turns).then_some(Harm::Together(nodes))
    }
}
