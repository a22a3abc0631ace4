use std::collections::BTreeSet;
use std::time::Duration;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::params::Permissions;
use super::session::Session;
use crate::KubeError;
use crate::cordon::Cordon;
use crate::drain::{self, Cause, Consent, Forecast, Obstacle, Outlook};
use crate::objects::Node;

/// How many warnings are shown.
const MOST_SHOWN: usize = 20;

/// Names what would block a drain, before anything is cordoned: budgets, pods with no controller,
/// emptyDir data, and pods that have nowhere else to run.
#[derive(Params)]
pub struct DrainCheck {
    /// By default the task's host.
    hosts: Option<Vec<String>>,
    /// How many of the hosts are drained together, batch by batch. By default one at a time.
    batch_sizes: Vec<usize>,
    /// The nodes will not come back, so a pod that no other node takes blocks too.
    for_good: bool,
    /// How long an unhealthy workload is given to recover.
    #[param(default = 30)]
    patience: Duration,
    #[param(flatten)]
    permissions: Permissions,
}

refit_module::register!(DrainCheck);

impl Module for DrainCheck {
    const NAMES: &[&str] = &["refit.k8s.drain_check"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, consent) = (session.api(), Consent::from(self.permissions));
        let members = match &self.hosts {
            Some(hosts) => {
                hosts.iter().map(|host| session.cluster.member(host)).collect::<Result<_, _>>()?
            }
            None => vec![session.member()?],
        };
        let names: Vec<_> = members.iter().map(|member| member.node.as_str()).collect();

        let nodes =
            if let [only] = names[..] { vec![api.node(only)?] } else { api.nodes_in_brief()? };
        let begun = nodes.iter().filter(|node| Cordon::of(node).is_ours(None));
        let begun: BTreeSet<_> = begun.map(Node::name).filter(|it| names.contains(it)).collect();
        // An interrupted drain has used up disruption budgets. That must not stop it being finished.
        let is_resumed = session
            .upgrade()
            .is_ok_and(|upgrade| upgrade.hop.is_none() && upgrade.interrupted().next().is_some());
        let is_repair = is_resumed || !begun.is_empty();
        let blocks = |obstacle: &Obstacle| match obstacle.cause.outlook() {
            Outlook::Blocks => true,
            Outlook::Stalls => !is_resumed && !begun.contains(obstacle.node.as_str()),
            Outlook::MayPass => !is_repair,
            Outlook::WillPass => self.for_good && matches!(obstacle.cause, Cause::Stranded { .. }),
        };

        // Simulating the scheduler reads every pod, so it is done once and not again at each node.
        // An upgrade has done it in its preflight.
        let is_simulated = session.upgrade().is_ok_and(|upgrade| upgrade.hop.is_some()) || {
            let mut simulated = session.shared.simulated_drains.lock();
            let known = simulated.len();
            simulated.extend(names.iter().map(ToString::to_string));
            simulated.len() == known
        };
        let mut obstacles = if is_simulated && self.batch_sizes.is_empty() {
            drain::predict(api, &names, &consent)?
        } else {
            let batches = drain::batches(&names, &self.batch_sizes);
            Forecast::of_cluster(api)?.obstacles(api, &batches, &consent)?
        };
        if !is_repair && !cx.check {
            drain::await_recovery(api, &mut obstacles, &consent, self.patience)?;
        }
        let (blockers, warnings): (Vec<_>, Vec<_>) = obstacles.into_iter().partition(blocks);
        warnings.iter().take(MOST_SHOWN).for_each(|warning| cx.warn(warning.to_string()));
        if warnings.len() > MOST_SHOWN {
            cx.warn(format!("and likewise {} more pods", warnings.len() - MOST_SHOWN));
        }
        let reason = drain::why_unhealthy(api, &blockers);
        let causes = reason.into_iter().chain(blockers.iter().map(Obstacle::to_string)).collect();
        session.verdict(KubeError::unless_blocked("a drain would be blocked", causes))
    }
}

/// Evicts the pods of a cordoned node within their budgets, and says what it is waiting for.
/// Returns `evicted`.
#[derive(Params)]
pub struct Drain {
    /// How long the pods may take to leave.
    #[param(default = 600)]
    timeout: Duration,
    /// The seconds that each pod is given to end. If negative, it keeps its own.
    #[param(default = -1)]
    grace_period: i64,
    /// A pod that is still there this long after its grace period is not waited for. 0 is never.
    #[param(default = 0)]
    skip_wait_after: Duration,
    #[param(flatten)]
    permissions: Permissions,
}

refit_module::register!(Drain);

impl Module for Drain {
    const NAMES: &[&str] = &["refit.k8s.drain"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, node) = (session.api(), &session.member()?.node);
        if !cx.check && !api.node(node)?.spec.unschedulable {
            return Err(Failure::new(format!(
                "{node} is not cordoned, so its pods would come back"
            )));
        }
        let consent = Consent {
            grace_period: self.grace_period.try_into().ok(),
            skip_wait_after: Some(self.skip_wait_after).filter(|after| !after.is_zero()),
            ..self.permissions.into()
        };
        let pods: Vec<_> = (drain::tenants(api, node)?.iter())
            .filter(|pod| consent.moves(pod))
            .map(|pod| pod.metadata.id())
            .collect();
        if !pods.is_empty() {
            session.change(|| {
                drain::drain(api, node, &consent, &session.shared.dns_turn, self.timeout)
            })?;
        }
        Ok(Outcome::new(cx.changed()).with("evicted", pods))
    }
}
