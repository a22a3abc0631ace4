//! Placing pods on paper, by the scheduler's main filters.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::slice;

use super::Resident;
use super::index::Index;
use super::needs::{Amounts, PersistentVolume, add, amounts};
use super::neighbours::Neighbours;
use crate::objects::{Node, Taint};

/// Why a node does not take a pod, in two parts.
type Misfit<'a> = (&'static str, &'a str);

const SELECTOR: Misfit<'_> = ("its node selector or affinity", "");

struct Room<'a> {
    is_cordoned: bool,
    is_ready: bool,
    free: Amounts<'a>,
    pods: Vec<usize>,
    lowest_priority: i32,
}

/// Pods and nodes go by their place in the lists.
pub struct Scheduler<'a> {
    nodes: &'a [Node],
    pods: &'a [Resident],
    node_index: Index<'a>,
    rooms: Vec<Room<'a>>,
    requests: Vec<Amounts<'a>>,
    volumes: Vec<Vec<&'a PersistentVolume>>,
    neighbours: Neighbours<'a>,
    cordon: Taint,
}

impl<'a> Scheduler<'a> {
    /// `homes` holds each pod's node.
    pub fn new(
        nodes: &'a [Node],
        pods: &'a [Resident],
        homes: &[usize],
        index: &Index<'a>,
        volumes: &'a [PersistentVolume],
    ) -> Self {
        let room = |node: &'a Node| Room {
            is_cordoned: node.spec.unschedulable,
            is_ready: node.is_ready(),
            free: amounts(&node.status.allocatable),
            pods: Vec::new(),
            lowest_priority: i32::MAX,
        };
        // A resource that the pod's own node does not offer is counted by something else.
        let requests = |(resident, &home): (&'a Resident, &usize)| {
            let mut requests = resident.needs.requests();
            requests.retain(|resource, _| nodes[home].status.allocatable.contains_key(*resource));
            requests
        };
        let mut claimed = HashMap::<_, Vec<_>>::new();
        for volume in volumes {
            let claim = &volume.spec.claim_ref;
            claimed
                .entry((claim.namespace.as_str(), claim.name.as_str()))
                .or_default()
                .push(volume);
        }
        // A released volume still names its claim, so of several it is not known which is in use.
        let volumes = |Resident { pod, needs }: &'a Resident| {
            (needs
                .claims()
                .filter_map(|name| claimed.get(&(pod.metadata.namespace.as_str(), name))))
            .filter(|volumes| volumes.len() == 1)
            .map(|volumes| volumes[0])
            .collect()
        };
        let mut scheduler = Self {
            nodes,
            pods,
            node_index: Index::new(nodes.iter().map(|node| &node.metadata).collect()),
            rooms: nodes.iter().map(room).collect(),
            requests: pods.iter().zip(homes).map(requests).collect(),
            volumes: pods.iter().map(volumes).collect(),
            neighbours: Neighbours::new(pods, index),
            cordon: Taint {
                key: "node.kubernetes.io/unschedulable".into(),
                effect: "NoSchedule".into(),
                ..Taint::default()
            },
        };
        homes.iter().enumerate().for_each(|(pod, &home)| scheduler.put(pod, home));
        scheduler
    }

    pub fn pods_on(&self, node: usize) -> &[usize] {
        &self.rooms[node].pods
    }

    /// Calls `look` with the nodes cordoned and the pods gone from them, and then undoes that.
    pub fn drained<T>(
        &mut self,
        nodes: &[usize],
        leaving: &[(usize, usize)],
        look: impl FnOnce(&mut Self) -> T,
    ) -> T {
        nodes.iter().for_each(|&node| self.rooms[node].is_cordoned = true);
        for &(pod, node) in leaving {
            self.lift(pod, node);
            self.neighbours.count_moving(pod, 1);
        }
        let seen = look(self);
        for &(pod, node) in leaving {
            self.put(pod, node);
            self.neighbours.count_moving(pod, -1);
        }
        for &node in nodes {
            self.rooms[node].is_cordoned = self.nodes[node].spec.unschedulable;
        }
        seen
    }

    /// Those of the pods that find no node when all look for one, and why. Spread is counted only
    /// roughly, so whoever must be sure does not heed it.
    pub fn stranded(&mut self, pods: &[usize], heeds_spread: bool) -> BTreeMap<usize, String> {
        let (mut placed, mut stranded) = (Vec::new(), BTreeMap::new());
        for &pod in pods {
            match self.find(pod, heeds_spread) {
                Ok(node) => {
                    self.put(pod, node);
                    placed.push((pod, node));
                }
                Err(why) => drop(stranded.insert(pod, why)),
            }
        }
        placed.into_iter().for_each(|(pod, node)| self.lift(pod, node));
        stranded
    }

    fn put(&mut self, pod: usize, node: usize) {
        let room = &mut self.rooms[node];
        add(&mut room.free, &self.requests[pod], -1.0);
        room.pods.push(pod);
        room.lowest_priority = room.lowest_priority.min(self.pods[pod].needs.priority);
        self.neighbours.count(pod, &self.nodes[node], 1);
    }

    fn lift(&mut self, pod: usize, node: usize) {
        let room = &mut self.rooms[node];
        add(&mut room.free, &self.requests[pod], 1.0);
        room.pods.retain(|&other| other != pod);
        self.neighbours.count(pod, &self.nodes[node], -1);
    }

    fn find(&self, pod: usize, heeds_spread: bool) -> Result<usize, String> {
        let needs = &self.pods[pod].needs;
        let ceilings = if heeds_spread {
            self.neighbours.ceilings(pod, self.nodes, &self.node_index)
        } else {
            Vec::new()
        };
        let volumes = self.volumes[pod].iter();
        let equalities = (needs.node_selector.iter())
            .map(|(key, value)| (key.as_str(), slice::from_ref(value)))
            .chain(needs.affinity.nodes.equalities())
            .chain(volumes.flat_map(|volume| volume.spec.node_affinity.equalities()));
        let mut misfits = BTreeSet::new();
        for node in self.node_index.narrow("", equalities) {
            match self.misfit(pod, node, &ceilings) {
                None => return Ok(node),
                Some(misfit) => drop(misfits.insert(misfit)),
            }
        }
        // The index has passed over the nodes that these rule out, so a few stand for them.
        let sample = self.nodes.iter().take(3).chain(self.nodes.last());
        misfits.extend(sample.filter_map(|node| self.wrong_place(pod, node)));
        let causes: Vec<_> = misfits.iter().map(|(words, name)| format!("{words}{name}")).collect();
        Err(causes.join(", "))
    }

    fn wrong_place(&self, pod: usize, node: &Node) -> Option<Misfit<'a>> {
        if !self.pods[pod].needs.selects(node) {
            return Some(SELECTOR);
        }
        let volume = *self.volumes[pod].iter().find(|volume| !volume.is_reachable_from(node))?;
        Some(("the place of its volume ", &volume.metadata.name))
    }

    fn misfit(&self, pod: usize, number: usize, ceilings: &[(usize, i32)]) -> Option<Misfit<'a>> {
        let (needs, node, room) = (&self.pods[pod].needs, &self.nodes[number], &self.rooms[number]);
        if room.is_cordoned && !needs.tolerates(&self.cordon) {
            return Some(("cordoned", ""));
        }
        if !room.is_ready {
            return Some(("not Ready", ""));
        }
        if let Some(taint) = node.spec.taints.iter().find(|taint| !needs.tolerates(taint)) {
            return Some(("the taint ", &taint.key));
        }
        let is_preempted = |other: &&usize| needs.preempts(self.pods[**other].needs.priority);
        let lacks = |(resource, wanted): &(&&'a str, &f64)| {
            let free = room.free.get(*resource).copied().unwrap_or(0.0);
            let freed = (room.pods.iter().filter(is_preempted))
                .filter_map(|&other| self.requests[other].get(*resource));
            free < **wanted
                && (!needs.preempts(room.lowest_priority) || free + freed.sum::<f64>() < **wanted)
        };
        if let Some((resource, _)) = self.requests[pod].iter().find(lacks) {
            return Some(("no room for more ", *resource));
        }
        let is_port_taken = needs.host_ports().any(|port| {
            (room.pods.iter().filter(|other| !is_preempted(other)))
                .flat_map(|&other| self.pods[other].needs.host_ports())
                .any(|taken| port.collides_with(taken))
        });
        let cause = if is_port_taken {
            "its host port is taken"
        } else if self.neighbours.repel(pod, node) {
            "pod anti-affinity"
        } else if self.neighbours.are_missing(pod, node) {
            "its pod affinity"
        } else if self.neighbours.exceed(ceilings, node) {
            "its topology spread"
        } else {
            return self.wrong_place(pod, node);
        };
        Some((cause, ""))
    }
}
