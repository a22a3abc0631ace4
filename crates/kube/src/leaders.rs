//! Whether the controller manager and the scheduler have a leader. Without a controller manager, an
//! evicted pod stays in its Service while it shuts down.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::objects::{Lease, Pod};
use super::{Api, KubeError};

/// Unless they are tuned, a leader renews its Lease of fifteen seconds every two.
const USUAL_LEASE: Duration = Duration::from_secs(15);
const USUAL_RETRY: Duration = Duration::from_secs(2);
/// How many renewals in a row a leader may miss.
const MISSED_RENEWALS: u32 = 4;

#[derive(Clone, Default)]
pub struct Leaders {
    /// For each elected component, the Lease's last revision and when it was seen to change.
    seen: BTreeMap<String, (String, Option<Instant>)>,
}

impl Leaders {
    /// The components of `pods` that none of `all` has been seen to lead.
    pub fn missing(
        &mut self,
        api: Api<'_>,
        pods: &[Pod],
        all: &[Pod],
    ) -> Result<Vec<String>, KubeError> {
        let elected = pods.iter().filter(|pod| pod.flag("leader-elect") == Some("true"));
        let one_of_each: BTreeMap<_, _> = elected.map(|pod| (pod.component(), pod)).collect();
        let mut missing = Vec::new();
        for pod in one_of_each.into_values() {
            if !self.has_leader(api, pod, all)? {
                missing.push(format!("no {} has been seen to lead yet", pod.component()));
            }
        }
        Ok(missing)
    }

    /// Goes by change alone, so that no two clocks are compared.
    fn has_leader(&mut self, api: Api<'_>, pod: &Pod, all: &[Pod]) -> Result<bool, KubeError> {
        let component = pod.component();
        let namespace = pod.flag("leader-elect-resource-namespace").unwrap_or("kube-system");
        let name = pod.flag("leader-elect-resource-name").unwrap_or(component);
        let path = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}");
        let Some(lease) = api.get::<Lease>(&path)? else { return Ok(true) };
        let duration = Duration::from_secs(lease.spec.lease_duration_seconds.into());
        let rivals = all.iter().filter(|other| other.component() == component);
        let silence = rivals.map(|pod| longest_silence(pod, duration)).max().unwrap_or(duration);
        let revision = lease.metadata.resource_version;
        let seen = self.seen.entry(component.to_owned()).or_insert((revision.clone(), None));
        if seen.0 != revision {
            *seen = (revision, Some(Instant::now()));
        }
        Ok(seen.1.is_some_and(|changed| changed.elapsed() < silence))
    }
}

/// How long a Lease of this duration may go unrenewed, if the pod holds it. Whatever the retry
/// period is, as when a config file sets it, it is shorter than the Lease.
fn longest_silence(pod: &Pod, lease: Duration) -> Duration {
    let retry = match pod.flag("leader-elect-retry-period") {
        Some(period) => humantime::parse_duration(period).ok(),
        None => (lease <= USUAL_LEASE).then_some(USUAL_RETRY),
    };
    let missed = retry.map_or(lease, |retry| retry.saturating_mul(MISSED_RENEWALS).min(lease));
    missed.max(USUAL_RETRY * MISSED_RENEWALS)
}
