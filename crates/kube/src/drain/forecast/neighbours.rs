//! Pod affinity, anti-affinity and spread: how many pods of each term are in each topology domain.

use std::collections::HashMap;

use super::Resident;
use super::index::Index;
use super::needs::{PodTerm, Spread};
use crate::objects::Node;
use crate::selector::LabelSelector;

/// Replicas share their terms, so each is matched against the pods once.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Term<'a> {
    namespaces: Vec<&'a str>,
    selector: LabelSelector,
    topology_key: &'a str,
}

#[derive(Default)]
struct Tally<'a> {
    topology_key: &'a str,
    /// By domain, the pods that the term selects.
    selected: HashMap<&'a str, i32>,
    /// By domain, the pods that keep away from those.
    averse: HashMap<&'a str, i32>,
    lowest_priority: i32,
    /// How many of the selected pods are looking for a node.
    moving: i32,
}

/// A pod's part in the tallies.
#[derive(Clone, Default)]
struct Ties<'a> {
    selected_by: Vec<usize>,
    avoids: Vec<usize>,
    seeks: Vec<usize>,
    spreads: Vec<(usize, &'a Spread)>,
}

pub struct Neighbours<'a> {
    known: HashMap<Term<'a>, usize>,
    tallies: Vec<Tally<'a>>,
    ties: Vec<Ties<'a>>,
    pods: &'a [Resident],
}

impl<'a> Neighbours<'a> {
    pub fn new(pods: &'a [Resident], index: &Index<'a>) -> Self {
        let ties = vec![Ties::default(); pods.len()];
        let mut all = Self { known: HashMap::new(), tallies: Vec::new(), ties, pods };
        for (number, Resident { pod, needs }) in pods.iter().enumerate() {
            let namespace = pod.metadata.namespace.as_str();
            let read = |term: &'a PodTerm| Term::of(term, namespace, index);
            for term in needs.affinity.away_from.required.iter().filter_map(read) {
                let tally = all.tally(term, index);
                all.ties[number].avoids.push(tally);
                let lowest = &mut all.tallies[tally].lowest_priority;
                *lowest = needs.priority.min(*lowest);
            }
            for term in needs.affinity.near.required.iter().filter_map(read) {
                let tally = all.tally(term, index);
                all.ties[number].seeks.push(tally);
            }
            let spreads = needs.topology_spread_constraints.iter();
            for spread in spreads.filter(|it| it.when_unsatisfiable == "DoNotSchedule") {
                let Some(mut selector) = spread.label_selector.clone() else { continue };
                let shared = pod.metadata.labels.clone().into_iter();
                let shared = shared.filter(|(key, _)| spread.match_label_keys.contains(key));
                selector.match_labels.extend(shared);
                let topology_key = &spread.topology_key;
                let term = Term { namespaces: vec![namespace], selector, topology_key };
                let tally = all.tally(term, index);
                all.ties[number].spreads.push((tally, spread));
            }
        }
        all
    }

    fn tally(&mut self, term: Term<'a>, index: &Index<'a>) -> usize {
        if let Some(&known) = self.known.get(&term) {
            return known;
        }
        let (number, mut lowest_priority) = (self.tallies.len(), i32::MAX);
        for pod in term.namespaces.iter().flat_map(|it| index.select(it, &term.selector)) {
            self.ties[pod].selected_by.push(number);
            lowest_priority = lowest_priority.min(self.pods[pod].needs.priority);
        }
        let topology_key = term.topology_key;
        self.tallies.push(Tally { topology_key, lowest_priority, ..Tally::default() });
        self.known.insert(term, number);
        number
    }

    /// Adds the pod to the node's domains, or with -1 takes it out.
    pub fn count(&mut self, pod: usize, node: &'a Node, change: i32) {
        for &tally in &self.ties[pod].selected_by {
            let tally = &mut self.tallies[tally];
            if let Some(domain) = node.metadata.labels.get(tally.topology_key) {
                *tally.selected.entry(domain).or_default() += change;
            }
        }
        for &tally in &self.ties[pod].avoids {
            let tally = &mut self.tallies[tally];
            if let Some(domain) = node.metadata.labels.get(tally.topology_key) {
                *tally.averse.entry(domain).or_default() += change;
            }
        }
    }

    pub fn count_moving(&mut self, pod: usize, change: i32) {
        self.ties[pod].selected_by.iter().for_each(|&tally| self.tallies[tally].moving += change);
    }

    pub fn repel(&self, pod: usize, node: &Node) -> bool {
        let (ties, needs) = (&self.ties[pod], &self.pods[pod].needs);
        let tally = |number: &usize| &self.tallies[*number];
        let stays = |tally: &&Tally<'_>| !needs.preempts(tally.lowest_priority);
        let is_there = |counts, tally: &Tally<'_>| tally.at(counts, node).is_some_and(|it| it > 0);
        ties.avoids.iter().map(tally).filter(stays).any(|it| is_there(&it.selected, it))
            || ties.selected_by.iter().map(tally).filter(stays).any(|it| is_there(&it.averse, it))
    }

    /// A companion that moves too may land anywhere.
    pub fn are_missing(&self, pod: usize, node: &Node) -> bool {
        (self.ties[pod].seeks.iter().map(|&tally| &self.tallies[tally]))
            .any(|it| it.at(&it.selected, node).is_none_or(|count| count == 0 && it.moving == 0))
    }

    /// For each of the pod's spread constraints, the most pods that a domain may have before it.
    pub fn ceilings(&self, pod: usize, nodes: &[Node], index: &Index<'_>) -> Vec<(usize, i32)> {
        let needs = &self.pods[pod].needs;
        let ceiling = |&(number, spread): &(usize, &Spread)| {
            let (tally, mut least) = (&self.tallies[number], i32::MAX - spread.max_skew);
            let counts = |node: &Node| {
                (spread.node_affinity_policy == "Ignore" || needs.selects(node))
                    && (spread.node_taints_policy != "Honor"
                        || node.spec.taints.iter().all(|taint| needs.tolerates(taint)))
            };
            for (domain, members) in index.groups("", tally.topology_key) {
                let count = tally.selected.get(domain).copied().unwrap_or(0);
                if count < least && members.iter().any(|&node| counts(&nodes[node])) {
                    least = count;
                }
                if least == 0 {
                    break;
                }
            }
            (number, least + spread.max_skew - 1)
        };
        self.ties[pod].spreads.iter().map(ceiling).collect()
    }

    pub fn exceed(&self, ceilings: &[(usize, i32)], node: &Node) -> bool {
        ceilings.iter().any(|&(tally, ceiling)| {
            let tally = &self.tallies[tally];
            tally.at(&tally.selected, node).is_none_or(|count| count > ceiling)
        })
    }
}

impl Tally<'_> {
    /// Nothing if the node is in no domain.
    fn at(&self, counts: &HashMap<&str, i32>, node: &Node) -> Option<i32> {
        let domain = node.metadata.labels.get(self.topology_key)?;
        Some(counts.get(domain.as_str()).copied().unwrap_or(0))
    }
}

impl<'a> Term<'a> {
    /// A term that picks namespaces by their labels is taken as met.
    fn of(term: &'a PodTerm, own: &'a str, index: &Index<'a>) -> Option<Self> {
        let namespaces = match &term.namespace_selector {
            Some(selector) if *selector == LabelSelector::default() => index.namespaces().collect(),
            Some(_) => return None,
            None if term.namespaces.is_empty() => vec![own],
            None => term.namespaces.iter().map(String::as_str).collect(),
        };
        let selector = term.label_selector.clone()?;
        Some(Self { namespaces, selector, topology_key: &term.topology_key })
    }
}
