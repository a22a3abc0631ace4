use std::time::{Duration, Instant};

use super::params::Permissions;
use super::session::Session;
use crate::kube::KubeError;
use crate::kube::cordon::Cordon;
use crate::kube::drain::{self, Consent, Obstacle, Outlook};
use crate::modules::{Context, Failure, Module, ModuleResult, Outcome, Params};

/// Names what would block a drain, before anything is cordoned: budgets, pods with no controller,
/// and emptyDir data.
#[derive(Params)]
pub struct DrainCheck {
    /// By default the task's host.
    hosts: Option<Vec<String>>,
    /// How long an unhealthy workload is given to recover.
    #[param(default = 30)]
    patience: Duration,
    #[param(flatten)]
    permissions: Permissions,
}

register!(DrainCheck);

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

        let nodes = api.nodes()?;
        if let [only] = names[..]
            && !nodes.iter().any(|node| node.name() != only && node.takes_pods())
        {
            cx.warn(format!("no other node takes ordinary pods, so those of {only} stay Pending until it is back"));
        }
        // An interrupted drain leaves budgets spent, which must not keep it from being finished.
        let is_repair = session
            .upgrade()
            .is_ok_and(|upgrade| upgrade.hop.is_none() && upgrade.interrupted().next().is_some())
            || nodes
                .iter()
                .any(|node| names.contains(&node.name()) && Cordon::of(node).is_ours(None));
        let blocks = |obstacle: &Obstacle| match obstacle.cause.outlook() {
            Outlook::Blocks => true,
            Outlook::MayPass => !is_repair,
            Outlook::WillPass => false,
        };

        let (began, mut obstacles) = (Instant::now(), Vec::new());
        api.wait("budgets to allow a drain", Duration::MAX).until(|| {
            obstacles = drain::predict(api, &names, &consent)?;
            let is_settled = cx.check
                || began.elapsed() >= self.patience
                || obstacles.iter().any(|obstacle| obstacle.cause.outlook() == Outlook::Blocks);
            Ok(obstacles
                .iter()
                .filter(|obstacle| !is_settled && blocks(obstacle))
                .map(Obstacle::to_string)
                .collect())
        })?;
        let (blockers, warnings): (Vec<_>, Vec<_>) = obstacles.into_iter().partition(blocks);
        for warning in warnings {
            cx.warn(warning.to_string());
        }
        let causes = blockers.iter().map(Obstacle::to_string).collect();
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

register!(Drain);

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
            session.change(|| drain::drain(api, node, &consent, self.timeout))?;
        }
        Ok(Outcome::new(cx.changed()).with("evicted", pods))
    }
}
