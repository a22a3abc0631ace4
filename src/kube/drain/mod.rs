//! Moving a node's pods elsewhere, within their disruption budgets.

mod predict;

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::{DateTime, Utc};
pub use predict::{Cause, Consent, Obstacle, Outlook};
use serde_json::json;

use super::objects::{Budget, Pod};
use super::program::in_parallel;
use super::{Api, KubeError, Refusal, Unobserved};

/// What would hold up the drain of these nodes, were it to start now.
pub fn predict(
    api: Api<'_>,
    nodes: &[&str],
    consent: &Consent,
) -> Result<Vec<Obstacle>, KubeError> {
    let budgets = api.budgets()?;
    let mut obstacles = Vec::new();
    for node in nodes {
        obstacles
            .extend(api.pods_on(node)?.iter().flat_map(|pod| consent.obstacles(pod, &budgets)));
    }
    Ok(obstacles)
}

/// The pods that a drain would move.
pub fn tenants(api: Api<'_>, node: &str) -> Result<Vec<Pod>, KubeError> {
    Ok(api.pods_on(node)?.into_iter().filter(predict::must_leave).collect())
}

/// Evicts the pods of a cordoned node and waits until they are gone.
pub fn drain(
    api: Api<'_>,
    node: &str,
    consent: &Consent,
    timeout: Duration,
) -> Result<(), KubeError> {
    let mut first = tenants(api, node)?;
    first.retain(|pod| consent.moves(pod));
    let unconsented = first.iter().flat_map(|pod| consent.obstacles(pod, &[]));
    KubeError::unless_blocked(
        format!("cannot drain {node}"),
        unconsented.map(|obstacle| obstacle.to_string()).collect(),
    )?;
    // A pod that tolerates the cordon may come back, and is not chased.
    let wanted: BTreeSet<_> = first.iter().map(|pod| &pod.metadata.uid).collect();
    api.wait(format!("{node} to drain"), timeout).until(|| {
        let mut pods = tenants(api, node)?;
        pods.retain(|pod| wanted.contains(&pod.metadata.uid) && !is_given_up(pod, consent));
        let (mut leaving, staying): (Vec<_>, Vec<_>) =
            pods.into_iter().partition(Pod::is_terminating);
        // Only the kubelet can confirm that a pod has ended, and a stopped one never will.
        if !leaving.is_empty() && !api.node(node)?.is_ready() {
            leaving.clear();
        }
        let mut waiting = evict_all(api, &staying, consent)?;
        waiting.extend(leaving.iter().map(describe_leaving));
        Ok(waiting)
    })
}

fn is_given_up(pod: &Pod, consent: &Consent) -> bool {
    let overdue = (pod.metadata.deletion_timestamp.as_ref())
        .and_then(|due| due.parse::<DateTime<Utc>>().ok())
        .and_then(|due| (Utc::now() - due).to_std().ok());
    overdue.zip(consent.skip_wait_after).is_some_and(|(overdue, patience)| overdue > patience)
}

/// Asks for each eviction once, and says where each pod stands.
fn evict_all(api: Api<'_>, pods: &[Pod], consent: &Consent) -> Result<Vec<String>, KubeError> {
    let kubectl = api.kubectl;
    let answers = in_parallel(pods, |pod| {
        evict(Api { kubectl, observer: &Unobserved, patience: Duration::ZERO }, pod, consent)
    });
    let budgets = if answers.iter().any(Result::is_err) { api.budgets()? } else { Vec::new() };
    let mut lines = Vec::new();
    let mut explained = BTreeSet::new();
    for (pod, answer) in pods.iter().zip(answers) {
        let Err(error) = answer else {
            lines.push(describe_leaving(pod));
            continue;
        };
        let covering: Vec<_> = budgets.iter().filter(|budget| budget.covers(pod)).collect();
        lines.push(match (consent.obstacles(pod, &budgets).first(), covering.first()) {
            (Some(obstacle), _) => obstacle.to_string(),
            (None, Some(budget)) => {
                format!("pod {}, under budget {}: {error}", pod.metadata.id(), budget.metadata.id())
            }
            (None, None) => format!("pod {}: {error}", pod.metadata.id()),
        });
        for budget in covering {
            if explained.insert(budget.metadata.id()) {
                lines.extend(unready_pods(api, budget)?);
            }
        }
    }
    Ok(lines)
}

fn evict(api: Api<'_>, pod: &Pod, consent: &Consent) -> Result<(), KubeError> {
    let meta = &pod.metadata;
    let path = format!("/api/v1/namespaces/{}/pods/{}", meta.namespace, meta.name);
    let eviction = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": meta.name, "namespace": meta.namespace},
        "deleteOptions": {
            "preconditions": {"uid": meta.uid},
            "gracePeriodSeconds": consent.grace_period,
        },
    });
    let answer = api.create(&format!("{path}/eviction"), &eviction);
    match answer.as_ref().err().and_then(KubeError::refusal) {
        Some(Refusal::NotFound | Refusal::Conflict) => Ok(()),
        Some(Refusal::Other) if consent.bypass_budgets.includes("Pod", meta) => {
            let query =
                consent.grace_period.map(|seconds| format!("?gracePeriodSeconds={seconds}"));
            api.delete(&format!("{path}{}", query.unwrap_or_default()))
        }
        _ => answer,
    }
}

/// The pods that the budget is waiting for.
fn unready_pods(api: Api<'_>, budget: &Budget) -> Result<Vec<String>, KubeError> {
    Ok((api.pods_in(&budget.metadata.namespace)?.iter())
        .filter(|pod| budget.covers(pod) && !pod.is_ready())
        .filter(|pod| !pod.is_terminating() && !pod.has_ended())
        .map(|pod| format!("pod {} of that budget is {}", pod.metadata.id(), pod.trouble()))
        .collect())
}

fn describe_leaving(pod: &Pod) -> String {
    match pod.metadata.finalizers.as_slice() {
        [] => format!("pod {} is shutting down", pod.metadata.id()),
        all => {
            format!("pod {} is shutting down (finalizers: {})", pod.metadata.id(), all.join(", "))
        }
    }
}
