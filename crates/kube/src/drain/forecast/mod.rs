//! Playing drains through on paper: which pods find no other node, and what that holds up.

mod impact;
mod index;
mod needs;
mod neighbours;
mod scheduler;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::discriminant;

pub use impact::{Harm, Impact, Moved};
use index::Index;
pub use needs::Needs;
use scheduler::Scheduler;
use serde::Deserialize;
use serde_json::Value;

use super::dns::{self, Service};
use super::{Cause, Consent, Obstacle, Shortfalls};
use crate::objects::{Budget, Node, Pod};
use crate::{Api, KubeError};

const LIVE_PODS: &str =
    "/api/v1/pods?fieldSelector=status.phase%21%3DSucceeded,status.phase%21%3DFailed";
const AUTOSCALER: &str = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status";
/// These replace a pod with its like. An operator may do anything.
const PLAIN_CONTROLLERS: [&str; 4] = ["ReplicaSet", "StatefulSet", "ReplicationController", "Job"];

struct Resident {
    pod: Pod,
    needs: Needs,
}

/// The pods that have a node and are not leaving it.
#[derive(Default)]
pub struct Forecast(Vec<Resident>);

impl Forecast {
    pub fn of_cluster(api: Api<'_>) -> Result<Self, KubeError> {
        let mut forecast = Self::default();
        api.for_each(LIVE_PODS, |item: Value| {
            forecast.add(Pod::deserialize(&item).map_err(unreadable)?, &item)
        })?;
        Ok(forecast)
    }

    /// `item` is the whole of the same pod.
    pub fn add(&mut self, mut pod: Pod, item: &Value) -> Result<(), KubeError> {
        if !pod.is_terminating() {
            pod.metadata.managed_fields = Vec::new();
            let needs = Needs::deserialize(&item["spec"]).map_err(unreadable)?;
            self.0.push(Resident { pod, needs });
        }
        Ok(())
    }

    /// What would hold up each batch of Nodes, were it drained now with all others in service.
    pub fn obstacles(
        self,
        api: Api<'_>,
        batches: &[Vec<&str>],
        consent: &Consent,
    ) -> Result<Vec<Obstacle>, KubeError> {
        Ok(self.obstacles_and_impact(api, batches, consent)?.0)
    }

    /// A Node may be in several batches, as the hops of an upgrade may group the Nodes differently.
    pub fn obstacles_and_impact(
        mut self,
        api: Api<'_>,
        batches: &[Vec<&str>],
        consent: &Consent,
    ) -> Result<(Vec<Obstacle>, Impact), KubeError> {
        if batches.is_empty() {
            return Ok(Default::default());
        }
        let (nodes, budgets) = (api.nodes()?, api.budgets()?);
        let numbers: HashMap<_, _> = nodes.iter().map(Node::name).zip(0_usize..).collect();
        self.0.retain(|it| numbers.contains_key(it.pod.spec.node_name.as_str()));
        let pods = self.0.as_slice();
        let homes: Vec<_> = pods.iter().map(|it| numbers[it.pod.spec.node_name.as_str()]).collect();
        let has_claims = pods.iter().any(|it| it.needs.claims().next().is_some());
        let volumes = if has_claims { api.list("/api/v1/persistentvolumes")? } else { Vec::new() };

        let index = Index::new(pods.iter().map(|it| &it.pod.metadata).collect());
        let mut covering = vec![Vec::new(); pods.len()];
        for budget in &budgets {
            let Some(selector) = &budget.spec.selector else { continue };
            for pod in index.select(&budget.metadata.namespace, selector) {
                covering[pod].push(budget);
            }
        }
        let with_pods = |service: Service| {
            let own = (0..pods.len()).filter(|&pod| service.selects(&pods[pod].pod)).collect();
            (service, own)
        };
        let mut labels = nodes.iter().flat_map(|node| node.metadata.labels.keys());
        let judge = Judge {
            pods,
            consent,
            covering,
            dns: dns::services(api)?.into_iter().map(with_pods).collect(),
            may_grow: labels.any(|key| key.starts_with("karpenter.sh/"))
                || api.get::<Value>(AUTOSCALER)?.is_some(),
        };

        let mut scheduler = Scheduler::new(&nodes, pods, &homes, &index, &volumes);
        let (mut obstacles, mut known) = (Vec::new(), HashSet::new());
        let mut batches_of = HashMap::<_, Vec<_>>::new();
        let key = |it: &Obstacle| (it.pod.clone(), discriminant(&it.cause));
        for (turn, batch) in batches.iter().enumerate() {
            let batch: Vec<_> = batch.iter().filter_map(|it| numbers.get(it).copied()).collect();
            let mut leaving: Vec<_> = (batch.iter().flat_map(|&node| scheduler.pods_on(node)))
                .filter(|&&pod| consent.moves(&pods[pod].pod))
                .map(|&pod| (pod, homes[pod]))
                .collect();
            leaving.sort_unstable();
            let moved: Vec<_> = leaving.iter().map(|&(pod, _)| pod).collect();
            let mut found = scheduler.drained(&batch, &leaving, |it| judge.batch(it, &moved));
            found.retain(|it| !known.contains(&key(it)));
            known.extend(found.iter().map(key));
            obstacles.extend(found);
            for pod in moved {
                batches_of.entry(pod).or_default().push(turn);
            }
        }
        Shortfalls::default().review(api, &mut obstacles)?;
        let impact = judge.impact(&batches_of, &obstacles);
        Ok((obstacles, impact))
    }
}

struct Judge<'a> {
    pods: &'a [Resident],
    consent: &'a Consent,
    /// Each pod's budgets.
    covering: Vec<Vec<&'a Budget>>,
    dns: Vec<(Service, Vec<usize>)>,
    /// An autoscaler adds nodes for the pods that find none.
    may_grow: bool,
}

impl Judge<'_> {
    /// `leaving` is sorted.
    fn batch(&self, scheduler: &mut Scheduler<'_>, leaving: &[usize]) -> Vec<Obstacle> {
        let mut obstacles = Vec::new();
        let (mut replaced, mut by_budget) = (Vec::new(), BTreeMap::new());
        for &number in leaving {
            let (pod, covering) = (&self.pods[number].pod, &self.covering[number]);
            obstacles.extend(self.consent.obstacles(pod, covering.iter().copied()));
            replaced.extend(pod.metadata.controller().map(|_| number));
            if let [budget] = covering[..]
                && pod.is_ready()
                && self.consent.is_held_by(pod, budget)
            {
                let entry = by_budget.entry(budget.metadata.id());
                entry.or_insert((budget, Vec::new())).1.push(number);
            }
        }
        let stranded = scheduler.stranded(&replaced, true);
        for (budget, pods) in by_budget.values() {
            if pods.iter().any(|pod| stranded.contains_key(pod)) {
                obstacles.extend(self.spent_budget(scheduler, budget, pods));
            }
        }
        for (service, pods) in &self.dns {
            obstacles.extend(self.last_dns(scheduler, service, pods, leaving));
        }
        for (pod, why) in stranded {
            obstacles.push(Obstacle::new(&self.pods[pod].pod, Cause::Stranded { why }));
        }
        obstacles
    }

    /// The pods that find no node even if their own workload has the first pick.
    fn surely_stranded(
        &self,
        scheduler: &mut Scheduler<'_>,
        pods: &[usize],
    ) -> BTreeMap<usize, String> {
        let mut workloads = BTreeMap::<_, Vec<_>>::new();
        for &number in pods.iter().filter(|_| !self.may_grow) {
            let Resident { pod, needs } = &self.pods[number];
            if let Some(owner) = pod.metadata.controller()
                && PLAIN_CONTROLLERS.contains(&owner.kind.as_str())
                && needs.scheduler_name == "default-scheduler"
            {
                workloads.entry(&owner.name).or_default().push(number);
            }
        }
        workloads.values().flat_map(|pods| scheduler.stranded(pods, false)).collect()
    }

    fn spent_budget(
        &self,
        scheduler: &mut Scheduler<'_>,
        budget: &Budget,
        pods: &[usize],
    ) -> Option<Obstacle> {
        // What it allows once all its pods are healthy. One that allows nothing is too strict.
        let spare = budget.status.expected_pods - budget.status.desired_healthy;
        let spare = usize::try_from(spare).ok().filter(|&spare| spare > 0)?;
        let mut all = self.surely_stranded(scheduler, pods);
        let stranded = all.len();
        let (pod, why) = all.pop_last().filter(|_| stranded > spare)?;
        let cause = Cause::NoRoom { budget: budget.metadata.id(), stranded, spare, why };
        Some(Obstacle::new(&self.pods[pod].pod, cause))
    }

    fn last_dns(
        &self,
        scheduler: &mut Scheduler<'_>,
        service: &Service,
        pods: &[usize],
        leaving: &[usize],
    ) -> Option<Obstacle> {
        let ready: Vec<_> =
            pods.iter().copied().filter(|&it| self.pods[it].pod.is_ready()).collect();
        if ready.iter().any(|pod| leaving.binary_search(pod).is_err()) {
            return None;
        }
        let last = &self.pods[*ready.last()?].pod;
        let why = if pods.len() == 1 && dns::replica_set(last).is_none() && !dns::is_stand_in(last)
        {
            "it is a single pod, and not a Deployment's".to_owned()
        } else {
            let mut stranded = self.surely_stranded(scheduler, &ready);
            let is_hopeless = stranded.len() == ready.len();
            stranded.pop_last().filter(|_| is_hopeless)?.1
        };
        Some(Obstacle::new(last, Cause::LastDns { service: service.metadata.id(), why }))
    }
}

fn unreadable(error: serde_json::Error) -> KubeError {
    KubeError::unreadable("a pod", error)
}
