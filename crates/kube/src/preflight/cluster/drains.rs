//! The pods of the nodes that would be drained, and what would keep them from leaving.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::Course;
use crate::drain::{self, Cause, Forecast, Impact, Obstacle, Outlook};
use crate::objects::{Labels, Meta, Pod};
use crate::preflight::{Finding, Severity, checks};
use crate::selector::LabelSelector;
use crate::{Api, KubeError};

pub struct Tenants<'a> {
    course: &'a Course<'a>,
    /// By namespace.
    labels: BTreeMap<String, BTreeSet<Labels>>,
    forecast: Forecast,
}

impl<'a> Tenants<'a> {
    pub fn new(course: &'a Course<'a>) -> Self {
        Self { course, labels: BTreeMap::new(), forecast: Forecast::default() }
    }

    /// Adds a pod, whose full JSON is `item`. Returns whether its node would be drained.
    pub fn note(&mut self, pod: &Pod, item: &Value) -> Result<bool, KubeError> {
        self.forecast.add(pod.clone(), item)?;
        let is_drained = self.course.drained.contains(pod.spec.node_name.as_str());
        if is_drained {
            let of_namespace = self.labels.entry(pod.metadata.namespace.clone()).or_default();
            of_namespace.insert(pod.metadata.labels.clone());
        }
        Ok(is_drained)
    }

    pub fn is_unmanaged(&self, kind: &str, item: &Value) -> bool {
        kind == "Node"
            && Meta::deserialize(&item["metadata"])
                .is_ok_and(|node| self.course.unmanaged.includes(kind, &node))
    }

    pub fn has_pod_of(&self, workload: &Value) -> bool {
        let namespace = workload["metadata"]["namespace"].as_str().unwrap_or_default();
        let mut pods = self.labels.get(namespace).into_iter().flatten();
        LabelSelector::deserialize(&workload["spec"]["selector"])
            .is_ok_and(|selector| pods.any(|labels| selector.matches(labels)))
    }

    pub fn obstacles(self, api: Api<'_>) -> Result<(Vec<Finding>, Impact), KubeError> {
        let Course { drained, batches, consent, recovery, is_repair, .. } = self.course;
        let together: BTreeSet<_> = batches.iter().flatten().copied().collect();
        let alone = drained.difference(&together).map(|&node| vec![node]);
        let batches: Vec<_> = alone.chain(batches.iter().cloned()).collect();
        let (mut obstacles, impact) = self.forecast.obstacles_and_impact(api, &batches, consent)?;
        if !is_repair {
            drain::await_recovery(api, &mut obstacles, consent, *recovery)?;
        }
        // A budget or a DNS Service is reported once, however many of its pods it holds up.
        let mut reported = BTreeSet::new();
        let findings = obstacles.iter().filter_map(|obstacle| {
            let finding = finding(obstacle, *is_repair);
            let is_shared = shared_object(&obstacle.cause).is_some();
            (!is_shared || reported.insert(finding.id())).then_some(finding)
        });
        Ok((findings.collect(), impact))
    }
}

fn finding(obstacle: &Obstacle, is_repair: bool) -> Finding {
    let severity = match obstacle.cause.outlook() {
        Outlook::Blocks => Severity::Blocker,
        Outlook::Stalls | Outlook::MayPass => Severity::blocker_if(!is_repair),
        Outlook::WillPass => Severity::Warning,
    };
    let (check, message) = match obstacle.cause {
        Cause::TooStrict { .. } => (checks::IMPOSSIBLE_BUDGET, "a budget never allows an eviction"),
        Cause::NoRoom { .. } => {
            (checks::DRAIN, "a budget would wait for a pod that has nowhere to run")
        }
        Cause::LastDns { .. } => (checks::DRAIN, "cluster DNS has nowhere else to run"),
        Cause::Stranded { .. } => {
            (checks::DRAIN, "an evicted pod stays Pending until its node is back")
        }
        _ => (checks::DRAIN, "a drain would be blocked"),
    };
    let object = shared_object(&obstacle.cause).unwrap_or_else(|| format!("Pod {}", obstacle.pod));
    check.finding(severity, message).about(object, obstacle.to_string())
}

/// The object at fault, if it is one that several pods share and not the pod itself.
fn shared_object(cause: &Cause) -> Option<String> {
    match cause {
        Cause::TooStrict { budget, .. }
        | Cause::LacksPods { budget, .. }
        | Cause::NoRoom { budget, .. } => Some(format!("PodDisruptionBudget {budget}")),
        Cause::LastDns { service, .. } => Some(format!("Service {service}")),
        _ => None,
    }
}
