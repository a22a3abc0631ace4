//! Moving a node's pods elsewhere, within their disruption budgets.

pub mod dns;
mod evict;
mod forecast;
mod predict;
mod shortfall;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use evict::{Evictions, describe_leaving};
pub use forecast::{Forecast, Harm, Impact, Moved, Needs};
use parking_lot::Mutex;
pub use predict::{Cause, Consent, Obstacle, Outlook};
use shortfall::Shortfalls;

use super::cause::{self, Inquiry};
use super::objects::Pod;
use super::{Api, KubeError, outage};

/// What would keep the pods of these nodes from being evicted now. Where they would go is for
/// a [`Forecast`] to say.
pub fn predict(
    api: Api<'_>,
    nodes: &[&str],
    consent: &Consent,
) -> Result<Vec<Obstacle>, KubeError> {
    let mut pods = Vec::new();
    for node in nodes {
        pods.extend(api.pods_on(node)?);
    }
    let budgets = api.budgets_in(pods.iter().map(|pod| &*pod.metadata.namespace))?;
    let mut obstacles: Vec<_> =
        pods.iter().flat_map(|pod| consent.obstacles(pod, &budgets)).collect();
    Shortfalls::default().review(api, &mut obstacles)?;
    Ok(obstacles)
}

/// Looks again, for a while, at the nodes whose only trouble is a workload that may recover.
pub fn await_recovery(
    api: Api<'_>,
    obstacles: &mut Vec<Obstacle>,
    consent: &Consent,
    patience: Duration,
) -> Result<(), KubeError> {
    let began = Instant::now();
    let may_pass = |obstacle: &&Obstacle| obstacle.cause.outlook() == Outlook::MayPass;
    let nodes: BTreeSet<_> = obstacles.iter().filter(may_pass).map(|it| it.node.clone()).collect();
    let is_hopeless = obstacles.iter().any(|it| it.cause.outlook() == Outlook::Blocks);
    if nodes.is_empty() || is_hopeless || patience.is_zero() {
        return Ok(());
    }
    let names: Vec<_> = nodes.iter().map(String::as_str).collect();
    api.wait("budgets to allow a drain", Duration::MAX).until(|| {
        obstacles.retain(|it| it.cause.is_forecast() || !nodes.contains(&it.node));
        obstacles.extend(predict(api, &names, consent)?);
        let waiting = obstacles.iter().filter(may_pass).map(Obstacle::to_string);
        Ok(waiting.filter(|_| began.elapsed() < patience).collect())
    })
}

/// If the first obstacle is a workload that is too unhealthy for its budget, why it is so.
pub fn why_unhealthy(api: Api<'_>, obstacles: &[Obstacle]) -> Option<String> {
    let (Cause::Unhealthy { budget, .. } | Cause::LacksPods { budget, .. }) =
        &obstacles.first()?.cause
    else {
        return None;
    };
    let budget = api.budgets().ok()?.into_iter().find(|it| it.metadata.id() == *budget)?;
    cause::best(&Inquiry::new(api).of_budget(&budget)).map(|clue| clue.text.clone())
}

/// Cuts the nodes into batches of those sizes. What is left over goes one at a time.
pub fn batches<'a>(nodes: &[&'a str], sizes: &[usize]) -> Vec<Vec<&'a str>> {
    let (mut rest, mut sizes, mut batches) = (nodes, sizes.iter(), Vec::new());
    while !rest.is_empty() {
        let (batch, later) = rest.split_at(sizes.next().map_or(1, |&it| it.clamp(1, rest.len())));
        batches.push(batch.to_vec());
        rest = later;
    }
    batches
}

/// The pods that a drain would move.
pub fn tenants(api: Api<'_>, node: &str) -> Result<Vec<Pod>, KubeError> {
    Ok(api.pods_on(node)?.into_iter().filter(predict::must_leave).collect())
}

/// Evicts the pods of a cordoned node and waits until they are gone. Drains that run at the same
/// time share `dns_turn`.
pub fn drain(
    api: Api<'_>,
    node: &str,
    consent: &Consent,
    dns_turn: &Mutex<()>,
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
    let evictions = Evictions::new(api, &first, consent, dns_turn)?;
    let explain = || evictions.clues(api);
    api.wait(format!("{node} to drain"), timeout).explained_by(&explain).until(|| {
        let mut pods = tenants(api, node)?;
        pods.retain(|pod| wanted.contains(&pod.metadata.uid) && !is_given_up(pod, consent));
        let (mut leaving, staying): (Vec<_>, Vec<_>) =
            pods.into_iter().partition(Pod::is_terminating);
        // Only the kubelet can confirm that a pod has ended, and a stopped one never will.
        if !leaving.is_empty() && !api.node(node)?.is_ready() {
            leaving.clear();
        }
        let mut waiting = if staying.is_empty() { Vec::new() } else { outage::aftermath(api)? };
        if waiting.is_empty() {
            waiting = evictions.ask(api, &staying)?;
        }
        waiting.extend(leaving.iter().map(describe_leaving));
        if waiting.is_empty() { evictions.settle(api) } else { Ok(waiting) }
    })
}

fn is_given_up(pod: &Pod, consent: &Consent) -> bool {
    let overdue = (pod.metadata.deletion_timestamp.as_ref())
        .and_then(|due| due.parse::<DateTime<Utc>>().ok())
        .and_then(|due| (Utc::now() - due).to_std().ok());
    overdue.zip(consent.skip_wait_after).is_some_and(|(overdue, patience)| overdue > patience)
}
