//! What the cluster modules share during a run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use refit_event::conclusion::Conclusion;
use refit_event::{Event, Sink, Step};
use refit_module::{Cause, Context, Failure, ModuleResult, Outcome, RunEnd, RunScoped};

use super::closing::{self, Closing};
use crate::drain::dns;
use crate::health::Baseline;
use crate::lease::Held;
use crate::modules::preflight::Gathered;
use crate::proposal::abridged;
use crate::upgrade::Upgrade;
use crate::{Api, Cluster, KubeError, Member, Observer, Unobserved};

/// A run that has this state ends with a conclusion.
#[derive(Default)]
pub struct ClusterState {
    pub cluster: Mutex<Option<Arc<Cluster>>>,
    pub lease: Mutex<Option<Held>>,
    /// Set by `refit.k8s.plan`. Playbooks read it as the variable `upgrade_plan`.
    pub upgrade: Mutex<Option<Upgrade>>,
    /// What is unhealthy and tolerated.
    pub baseline: Mutex<Baseline>,
    /// By host, as it was when an upgrade began the node.
    pub boot_ids: Mutex<BTreeMap<String, String>>,
    pub has_cluster_diagnostics: AtomicBool,
    /// Lets one drain at a time move a pod of cluster DNS.
    pub dns_turn: Mutex<()>,
    /// The Nodes whose drains have been simulated, which is too costly to repeat.
    pub simulated_drains: Mutex<BTreeSet<String>>,
    /// The stuck rollouts that the user has been told of.
    pub stalled: Mutex<BTreeSet<String>>,
    /// For the plan: each warning of a task, with the hosts that it ran on.
    pub warnings: Mutex<IndexMap<String, BTreeSet<String>>>,
    pub closing: Mutex<Closing>,
}

impl ClusterState {
    /// Says how the run ends. A plan is shown as it is. Anything else is followed by the state of
    /// the nodes and by the run's own command.
    pub fn conclude(&self, conclusion: Conclusion) {
        self.closing.lock().given = Some(conclusion);
    }

    /// The warnings of the tasks so far, for a plan.
    pub fn remarks(&self) -> Vec<String> {
        (self.warnings.lock().iter())
            .map(|(warning, hosts)| format!("[{}] {warning}", abridged(hosts)))
            .collect()
    }

    /// A drain starts an extra pod of cluster DNS before it evicts the only one. A failed drain or
    /// a killed run may have left such a pod behind.
    fn remove_dns_stand_ins(&self, sink: &dyn Sink) {
        let (cluster, lease) = (self.cluster.lock(), self.lease.lock());
        let (Some(cluster), Some(lease)) = (&*cluster, &*lease) else { return };
        let api = cluster.api(&Unobserved).impatient();
        // If the API server is down, the next run removes them.
        let kept = lease.confirm(api).and_then(|()| dns::remove_stand_ins(api));
        for pod in kept.unwrap_or_default() {
            let message = &format!(
                "Pod {pod} stays, as cluster DNS has no other ready pod. The next run removes it."
            );
            sink.emit(Event::Note { verbosity: 0, host: None, message });
        }
    }
}

impl RunScoped for ClusterState {
    fn note_warning(&self, step: &Step, message: &str) {
        let host = step.delegate.as_ref().unwrap_or(&step.host).to_string();
        self.warnings.lock().entry(message.to_owned()).or_default().insert(host);
    }

    fn finish(&self, end: &RunEnd<'_>, sink: &dyn Sink) {
        self.remove_dns_stand_ins(sink);
        closing::conclude(self, end, sink);
        drop(self.lease.lock().take());
    }
}

/// One task's view of the connected cluster.
pub struct Session<'a> {
    cx: &'a Context<'a>,
    pub shared: Arc<ClusterState>,
    pub cluster: Arc<Cluster>,
}

impl<'a> Session<'a> {
    pub fn of(cx: &'a Context<'a>) -> Result<Self, Failure> {
        let shared = cx.run_state::<ClusterState>();
        let cluster = shared.cluster.lock().clone().ok_or_else(|| {
            Failure::new("no cluster is connected; run the role kubernetes_cluster first")
        })?;
        Ok(Self { cx, shared, cluster })
    }

    pub fn api(&self) -> Api<'_> {
        self.cluster.api(self.cx)
    }

    /// The task's host.
    pub fn member(&self) -> Result<&Member, KubeError> {
        let step = self.cx.step;
        self.cluster.member(step.delegate.as_ref().unwrap_or(&step.host))
    }

    pub fn upgrade(&self) -> Result<MappedMutexGuard<'_, Upgrade>, KubeError> {
        MutexGuard::try_map(self.shared.upgrade.lock(), Option::as_mut)
            .map_err(|_| KubeError::NoRecord)
    }

    /// A run that took the Lease starts nothing once it has lost it.
    pub fn confirm_lease(&self) -> Result<(), KubeError> {
        self.shared.lease.lock().as_ref().map_or(Ok(()), |lease| lease.confirm(self.api()))
    }

    /// [`Context::change`], under the Lease.
    pub fn change<T>(
        &self,
        make: impl FnOnce() -> Result<T, KubeError>,
    ) -> Result<Option<T>, Failure> {
        self.cx.change(|| Ok(self.confirm_lease().and_then(|()| make())?))
    }

    /// Fails on a refusal. Check mode only warns of it, so that the run goes on to show the whole plan.
    pub fn verdict(&self, result: Result<(), KubeError>) -> ModuleResult {
        match result {
            Err(
                refusal @ (KubeError::Blocked { .. }
                | KubeError::Unhealthy(_)
                | KubeError::LeaseHeld(_)),
            ) if self.cx.check => {
                // The plan has it as a blocker, and not as a warning too.
                self.cx.remark(format!("a real run would stop here: {refusal}"));
                self.cx.run_state::<Gathered>().refuse(refusal.to_string(), None);
                Ok(Outcome::unchanged().with("blocked", true))
            }
            other => Ok(other.map(|()| Outcome::unchanged().with("blocked", false))?),
        }
    }
}

impl Observer for Context<'_> {
    fn say(&self, line: &str) {
        self.progress(line);
    }

    fn status(&self, line: Option<&str>) {
        line.map_or_else(|| self.clear_status(), |line| Context::status(self, line));
    }

    fn sleep(&self, duration: Duration) -> Result<(), KubeError> {
        Context::sleep(self, duration).map_err(|_| KubeError::Stopped)
    }
}

impl From<KubeError> for Failure {
    fn from(error: KubeError) -> Self {
        match error {
            KubeError::Host(error) => error.into(),
            KubeError::Stopped => Self::caused_by(Cause::TimedOut, "the task timed out"),
            other => Self::new(other.to_string()),
        }
    }
}
