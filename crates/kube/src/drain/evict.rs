//! Asking pods to leave, and saying why those that stay do.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use serde_json::json;

use super::dns::{self, Service};
use super::{Consent, Shortfalls};
use crate::cause::{Clue, Inquiry, MOST_EXAMINED};
use crate::objects::{Budget, Pod};
use crate::program::in_parallel;
use crate::{Api, KubeError, Refusal, Unobserved};

/// The evictions of one drain.
pub struct Evictions<'a> {
    consent: &'a Consent,
    dns: Vec<Service>,
    /// Held from the count of DNS pods to the eviction, or each node would rely on another's pod.
    dns_turn: &'a Mutex<()>,
    /// The pods that admission has protected. KubeVirt denies once, and leaves the rest of the
    /// migration to a budget.
    denied: Mutex<BTreeSet<String>>,
    /// The budgets that refused an eviction at the last try.
    refusing: Mutex<Vec<Budget>>,
}

impl<'a> Evictions<'a> {
    pub fn new(
        api: Api<'_>,
        pods: &[Pod],
        consent: &'a Consent,
        dns_turn: &'a Mutex<()>,
    ) -> Result<Self, KubeError> {
        let mut dns = dns::services(api)?;
        dns.retain(|service| pods.iter().any(|pod| service.selects(pod)));
        Ok(Self { consent, dns, dns_turn, denied: Mutex::default(), refusing: Mutex::default() })
    }

    /// Asks for each eviction once, and says where each pod stands.
    pub fn ask(&self, api: Api<'_>, pods: &[Pod]) -> Result<Vec<String>, KubeError> {
        let (of_dns, others): (Vec<_>, Vec<_>) = pods.iter().partition(|pod| self.is_dns(pod));
        let (mut lines, mut answers) = (Vec::new(), Vec::new());
        for pod in of_dns {
            let _turn = self.dns_turn.lock();
            let mut held = Vec::new();
            for service in self.dns.iter().filter(|service| service.selects(pod)) {
                held.extend(service.hold(api, pod)?);
            }
            answers.extend(held.is_empty().then(|| (pod, self.evict(api.impatient(), pod))));
            lines.extend(held);
        }
        let (kubectl, patience) = (api.kubectl, api.impatient().patience);
        answers.extend(in_parallel(&others, |&pod| {
            (pod, self.evict(Api { kubectl, observer: &Unobserved, patience }, pod))
        }));
        lines.extend(self.explain(api, answers)?);
        Ok(lines)
    }

    /// With the node empty, what the stand-ins of cluster DNS still wait for.
    pub fn settle(&self, api: Api<'_>) -> Result<Vec<String>, KubeError> {
        let mut lines = Vec::new();
        for service in &self.dns {
            let _turn = self.dns_turn.lock();
            lines.extend(service.relieve(api)?);
        }
        Ok(lines)
    }

    /// Why the budgets that refuse allow nothing, and why cluster DNS has no other pod.
    pub fn clues(&self, api: Api<'_>) -> Vec<Clue> {
        let (inquiry, refusing) = (Inquiry::new(api), self.refusing.lock().clone());
        let mut clues: Vec<_> =
            refusing.iter().take(MOST_EXAMINED).flat_map(|it| inquiry.of_budget(it)).collect();
        for service in self.dns.iter().filter(|_| refusing.is_empty()) {
            let selector = service.spec.selector.clone().into();
            clues.extend(inquiry.of_selected(&service.metadata.namespace, &selector));
        }
        clues
    }

    fn is_dns(&self, pod: &Pod) -> bool {
        self.dns.iter().any(|service| service.selects(pod))
    }

    fn evict(&self, api: Api<'_>, pod: &Pod) -> Result<(), KubeError> {
        let (meta, path, grace_period) = (&pod.metadata, pod.path(), self.consent.grace_period);
        // A pod of DNS that is let go for not being ready must not have become so meanwhile.
        let revision = (!pod.is_ready() && self.is_dns(pod)).then_some(&meta.resource_version);
        let preconditions = json!({"uid": meta.uid, "resourceVersion": revision});
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": meta.name, "namespace": meta.namespace},
            "deleteOptions": {"preconditions": preconditions, "gracePeriodSeconds": grace_period},
        });
        let answer = api.create(&format!("{path}/eviction"), &eviction);
        match answer.as_ref().err().and_then(KubeError::refusal) {
            Some(Refusal::NotFound | Refusal::Conflict) => Ok(()),
            Some(Refusal::Denied) => {
                self.denied.lock().insert(meta.uid.clone());
                answer
            }
            Some(Refusal::Budget)
                if self.consent.bypass_budgets.includes("Pod", meta)
                    && !self.denied.lock().contains(&meta.uid) =>
            {
                let query = grace_period.map(|seconds| format!("?gracePeriodSeconds={seconds}"));
                api.delete(&format!("{path}{}", query.unwrap_or_default()))
            }
            _ => answer,
        }
    }

    fn explain(
        &self,
        api: Api<'_>,
        answers: Vec<(&Pod, Result<(), KubeError>)>,
    ) -> Result<Vec<String>, KubeError> {
        let is_budget = |error: &KubeError| error.refusal() == Some(Refusal::Budget);
        let refused = answers.iter().filter(|(_, answer)| answer.as_ref().is_err_and(is_budget));
        let namespaces: Vec<_> = refused.map(|(pod, _)| &*pod.metadata.namespace).collect();
        let budgets = if namespaces.is_empty() { Vec::new() } else { api.budgets_in(namespaces)? };
        let (mut lines, mut explained) = (Vec::new(), BTreeSet::new());
        let (mut leaving, mut refusing) = (Vec::new(), Vec::new());
        let mut shortfalls = Shortfalls::default();
        for (pod, answer) in answers {
            let Err(error) = answer else {
                leaving.push(describe_leaving(pod));
                continue;
            };
            let covering: Vec<_> =
                budgets.iter().filter(|budget| is_budget(&error) && budget.covers(pod)).collect();
            let (id, mut obstacles) =
                (pod.metadata.id(), self.consent.obstacles(pod, covering.iter().copied()));
            shortfalls.review(api, &mut obstacles)?;
            lines.push(match (obstacles.first(), covering.first()) {
                (Some(obstacle), _) => obstacle.to_string(),
                (None, Some(budget)) => {
                    format!("pod {id}, under budget {}: {error}", budget.metadata.id())
                }
                (None, None) => format!("pod {id}: {error}"),
            });
            for budget in covering {
                if explained.insert(budget.metadata.id()) {
                    refusing.push(budget.clone());
                }
            }
        }
        *self.refusing.lock() = refusing;
        // A pod that is on its way out is seldom why the drain does not end.
        lines.append(&mut leaving);
        Ok(lines)
    }
}

pub fn describe_leaving(pod: &Pod) -> String {
    match pod.metadata.finalizers.as_slice() {
        [] => format!("pod {} is shutting down", pod.metadata.id()),
        all => {
            format!("pod {} is shutting down (finalizers: {})", pod.metadata.id(), all.join(", "))
        }
    }
}
