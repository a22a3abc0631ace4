//! A DaemonSet without its pods on the Nodes that do not count.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use crate::drain::Needs;
use crate::objects::{Meta, Pod, Workload, objects};
use crate::{Api, KubeError};

const HASH: &str = "controller-revision-hash";

objects! {
    struct Revision {
        metadata: Meta,
        revision: i64,
    }
}

/// Corrects the status. If the ignored Nodes keep the rollout from the others, it names them.
pub fn discount(
    api: Api<'_>,
    set: &mut Workload,
    ignored: &BTreeSet<String>,
) -> Result<Vec<String>, KubeError> {
    let (namespace, selector) = (&set.metadata.namespace, &set.spec.selector);
    let is_own = |it: &Meta| it.controller().is_some_and(|owner| owner.name == set.metadata.name);
    let (mut counted, mut down) = (Vec::new(), BTreeSet::new());
    for item in api.labelled::<Value>("/api/v1", namespace, "pods", selector)? {
        let unreadable = |error| KubeError::unreadable("a pod", error);
        let pod = Pod::deserialize(&item).map_err(unreadable)?;
        let needs = Needs::deserialize(&item["spec"]).map_err(unreadable)?;
        let node = needs.affinity.nodes.pinned_node().unwrap_or(&pod.spec.node_name).clone();
        if !is_own(&pod.metadata) {
            continue;
        }
        if !ignored.contains(&node) {
            counted.push(pod);
        } else if !is_available(&pod) {
            down.insert(node);
        }
    }

    let mut is_outdated = false;
    if set.is_rolling() {
        let revisions: Vec<Revision> =
            api.labelled("/apis/apps/v1", namespace, "controllerrevisions", selector)?;
        let newest =
            revisions.iter().filter(|it| is_own(&it.metadata)).max_by_key(|it| it.revision);
        let hash = newest.and_then(|it| it.metadata.labels.get(HASH));
        is_outdated = counted.iter().any(|pod| pod.metadata.labels.get(HASH) != hash);
    }
    let is_stalled = is_outdated && down.len() >= width(set);

    // The status is no base to subtract from: a dead Node's pod may or may not be in it.
    let status = &mut set.status;
    let count = |pods: usize| u32::try_from(pods).unwrap_or(u32::MAX);
    let absent = status.desired_number_scheduled.saturating_sub(status.current_number_scheduled);
    let before = status.desired_number_scheduled.saturating_sub(status.number_available);
    let shortfall = count(counted.iter().filter(|pod| !is_available(pod)).count()) + absent;
    let wanted = count(counted.len()) + absent;
    status.desired_number_scheduled = wanted;
    status.number_available = wanted - shortfall.min(before);
    status.updated_number_scheduled = if is_outdated && !is_stalled { 0 } else { wanted };
    Ok(down.into_iter().filter(|_| is_stalled).collect())
}

fn is_available(pod: &Pod) -> bool {
    pod.is_ready() && !pod.is_terminating()
}

/// On how many nodes at a time the rollout works.
fn width(set: &Workload) -> usize {
    let nodes = |limit: &Value| match limit.as_str().and_then(|text| text.strip_suffix('%')) {
        Some(percent) => {
            let all = u64::from(set.status.desired_number_scheduled);
            Some((percent.parse::<u64>().ok()? * all).div_ceil(100))
        }
        None => limit.as_u64(),
    };
    let widest = set.spec.update_strategy.rolling_update.values().filter_map(nodes).max();
    widest.and_then(|nodes| nodes.try_into().ok()).unwrap_or(1).max(1)
}
