//! Saved budgets that can never allow an eviction. In a cluster, a budget's status tells.

use refit_value::yaml::Node;
use serde::de::DeserializeOwned;

use crate::objects::{Budget, Labels};
use crate::preflight::object::{Object, Tree};
use crate::preflight::{Finding, Severity, checks};

#[derive(Default)]
pub struct Budgets {
    budgets: Vec<Saved>,
    workloads: Vec<Workload>,
}

struct Saved {
    budget: Budget,
    /// `minAvailable` or `maxUnavailable`, and its value.
    limit: (&'static str, String),
    /// All but the evidence.
    finding: Finding,
}

struct Workload {
    title: String,
    namespace: String,
    labels: Labels,
    /// Often left to an autoscaler.
    replicas: Option<u64>,
}

impl Budgets {
    pub fn note(&mut self, object: &Object<'_>) {
        if object.kind == "PodDisruptionBudget" {
            self.budgets.extend(Saved::read(object));
        } else if let Some(labels) = object.tree.below(&["spec", "template", "metadata", "labels"])
        {
            let replicas = object.tree.text_below(&["spec", "replicas"]);
            let workload = Workload {
                title: object.title(),
                namespace: object.namespace().into_owned(),
                labels: typed(labels).unwrap_or_default(),
                replicas: replicas.and_then(|count| count.parse().ok()),
            };
            // A Deployment's ReplicaSets are counted with it.
            if object.kind != "ReplicaSet" || !is_owned(object) {
                self.workloads.push(workload);
            }
        }
    }

    pub fn impossible(&self) -> impl Iterator<Item = Finding> {
        self.budgets.iter().filter_map(|saved| {
            Some(Finding {
                evidence: saved.impossibility(&self.workloads)?,
                ..saved.finding.clone()
            })
        })
    }
}

impl Saved {
    fn read(object: &Object<'_>) -> Option<Self> {
        let (key, node) = (["minAvailable", "maxUnavailable"].into_iter())
            .find_map(|key| Some((key, object.tree.below(&["spec", key])?)))?;
        let mut budget = Budget::default();
        budget.metadata.namespace = object.namespace().into_owned();
        budget.spec.selector = object.tree.below(&["spec", "selector"]).and_then(typed);

        // An operator relaxes its own budgets when a node is cordoned.
        let severity = Severity::blocker_if(!is_owned(object));
        let finding =
            checks::IMPOSSIBLE_BUDGET.finding(severity, "a budget never allows an eviction");
        Some(Self {
            budget,
            limit: (key, node.scalar_text()?.into_owned()),
            finding: finding.about(object.title(), "").at(&node.position),
        })
    }

    fn impossibility(&self, workloads: &[Workload]) -> Option<String> {
        let (key, value) = (self.limit.0, self.limit.1.as_str());
        match (key, value) {
            ("maxUnavailable", "0" | "0%") | ("minAvailable", "100%") => {
                return Some(format!("{key} is {value}"));
            }
            ("maxUnavailable", _) => return None,
            _ => {}
        }
        let selector = self.budget.spec.selector.as_ref()?;
        let covered: Vec<_> = (workloads.iter())
            .filter(|it| {
                it.namespace == self.budget.metadata.namespace && selector.matches(&it.labels)
            })
            .collect();
        let pods = covered.iter().try_fold(0_u64, |sum, it| sum.checked_add(it.replicas?))?;
        let needed = match value.strip_suffix('%') {
            Some(percent) => pods.checked_mul(percent.parse().ok()?)?.div_ceil(100),
            None => value.parse().ok()?,
        };
        let titles: Vec<_> = covered.iter().map(|workload| workload.title.as_str()).collect();
        (pods > 0 && needed >= pods)
            .then(|| format!("{key} is {value}, of {pods} in {}", titles.join(" and ")))
    }
}

fn is_owned(object: &Object<'_>) -> bool {
    object.tree.below(&["metadata", "ownerReferences"]).is_some()
}

fn typed<T: DeserializeOwned>(node: &Node) -> Option<T> {
    serde_json::to_value(node.to_value()).and_then(serde_json::from_value).ok()
}
