//! The pods of the nodes that would be drained, and what would keep them from leaving.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use super::Course;
use crate::kube::drain::{self, Cause, Obstacle, Outlook};
use crate::kube::objects::{Budget, Labels, Pod};
use crate::kube::preflight::{Finding, Severity, checks};
use crate::kube::selector::LabelSelector;
use crate::kube::{Api, KubeError};

pub struct Tenants<'a> {
    course: &'a Course<'a>,
    budgets: Vec<Budget>,
    /// By namespace.
    labels: BTreeMap<String, BTreeSet<Labels>>,
    obstacles: Vec<Obstacle>,
}

impl<'a> Tenants<'a> {
    pub fn new(api: Api<'_>, course: &'a Course<'a>) -> Result<Self, KubeError> {
        Ok(Self { course, budgets: api.budgets()?, labels: BTreeMap::new(), obstacles: Vec::new() })
    }

    /// Tells whether the pod is on a node that would be drained.
    pub fn note(&mut self, pod: &Pod) -> bool {
        let is_drained = self.course.drained.contains(pod.spec.node_name.as_str());
        if is_drained {
            self.obstacles.extend(self.course.consent.obstacles(pod, &self.budgets));
            let of_namespace = self.labels.entry(pod.metadata.namespace.clone()).or_default();
            of_namespace.insert(pod.metadata.labels.clone());
        }
        is_drained
    }

    pub fn has_pod_of(&self, workload: &Value) -> bool {
        let namespace = workload["metadata"]["namespace"].as_str().unwrap_or_default();
        let mut pods = self.labels.get(namespace).into_iter().flatten();
        LabelSelector::deserialize(&workload["spec"]["selector"])
            .is_ok_and(|selector| pods.any(|labels| selector.matches(labels)))
    }

    pub fn obstacles(mut self, api: Api<'_>) -> Result<Vec<Finding>, KubeError> {
        if !self.course.is_repair {
            self.await_recovery(api)?;
        }
        let mut findings: Vec<_> = self.obstacles.iter().map(|it| self.finding(it)).collect();
        // One pod is evidence enough for a budget.
        let mut seen = BTreeSet::new();
        findings.retain(|it| it.rule != checks::IMPOSSIBLE_BUDGET.name || seen.insert(it.id()));
        if let Some(&only) = self.course.drained.first()
            && self.course.drained.len() == 1
            && !api.nodes()?.iter().any(|node| node.name() != only && node.takes_pods())
        {
            let finding =
                checks::DRAIN.warning("evicted pods stay Pending until their node is back");
            findings
                .push(finding.about(format!("Node {only}"), "no other node takes ordinary pods"));
        }
        Ok(findings)
    }

    /// Looks again at the nodes whose only trouble is a workload that may recover.
    fn await_recovery(&mut self, api: Api<'_>) -> Result<(), KubeError> {
        let (began, course) = (Instant::now(), self.course);
        let may_pass = |obstacle: &&Obstacle| obstacle.cause.outlook() == Outlook::MayPass;
        let nodes: BTreeSet<_> =
            self.obstacles.iter().filter(may_pass).map(|it| it.node.clone()).collect();
        let is_hopeless = self.obstacles.iter().any(|it| it.cause.outlook() == Outlook::Blocks);
        if nodes.is_empty() || is_hopeless || course.recovery.is_zero() {
            return Ok(());
        }
        let names: Vec<_> = nodes.iter().map(String::as_str).collect();
        api.wait("budgets to allow a drain", Duration::MAX).until(|| {
            self.obstacles.retain(|obstacle| !nodes.contains(&obstacle.node));
            self.obstacles.extend(drain::predict(api, &names, &course.consent)?);
            let waiting = self.obstacles.iter().filter(may_pass).map(Obstacle::to_string);
            Ok(waiting.filter(|_| began.elapsed() < course.recovery).collect())
        })
    }

    fn finding(&self, obstacle: &Obstacle) -> Finding {
        if let Cause::TooStrict { budget, .. } = &obstacle.cause {
            let finding = checks::IMPOSSIBLE_BUDGET.blocker("a budget never allows an eviction");
            return finding.about(format!("PodDisruptionBudget {budget}"), obstacle.to_string());
        }
        let severity = match obstacle.cause.outlook() {
            Outlook::Blocks => Severity::Blocker,
            Outlook::MayPass => Severity::blocker_if(!self.course.is_repair),
            Outlook::WillPass => Severity::Warning,
        };
        let finding = checks::DRAIN.finding(severity, "a drain would be blocked");
        finding.about(format!("Pod {}", obstacle.pod), obstacle.to_string())
    }
}
