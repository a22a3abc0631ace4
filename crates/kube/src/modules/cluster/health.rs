use std::cell::RefCell;
use std::time::Duration;

use refit_module::{Choice, Context, Module, ModuleResult, Outcome, Params};
use refit_value::Map;

use super::health_queries;
use super::session::Session;
use crate::health::prometheus::Prometheus;
use crate::modules::preflight::Gathered;
use crate::preflight::{Severity, checks};
use crate::selector::Selection;
use crate::{KubeError, Timeout, cause, health};

/// A pod that is just restarting is no reason to refuse.
const GRACE: Duration = Duration::from_secs(15);

/// Decides whether the cluster is healthy enough to begin, and what the run will tolerate. When an
/// upgrade is resumed, its recorded baseline stands and nothing is refused.
#[derive(Params)]
pub struct HealthBaseline {
    /// `strict` refuses an unhealthy cluster; `relaxed` tolerates what is unhealthy now.
    #[param(default = "strict")]
    gate: Gate,
    /// The nodes and workloads that do not count.
    ignore: Selection,
    /// Leave what is unhealthy to the report of `refit.k8s.preflight`, instead of failing on it.
    defer: bool,
}

#[derive(Choice, Clone, Copy)]
enum Gate {
    Strict,
    Relaxed,
}

refit_module::register!(HealthBaseline);

impl Module for HealthBaseline {
    const NAMES: &[&str] = &["refit.k8s.health_baseline"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let resumed = session.upgrade().ok().filter(|upgrade| upgrade.is_resumed);
        if let Some(upgrade) = resumed {
            if matches!(self.gate, Gate::Relaxed) {
                cx.warn("a resumed upgrade keeps the baseline of its first run, so `health_gate` tolerates nothing more; `health_ignore` does");
            }
            session.shared.baseline.lock().clone_from(&upgrade.record.baseline);
            return Ok(Outcome::unchanged());
        }
        let is_strict = matches!(self.gate, Gate::Strict);
        if is_strict {
            // upgrade_preflight runs in check mode, and must judge as the upgrade would.
            let grace = if cx.check && !self.defer { Duration::ZERO } else { GRACE };
            match wait(cx, &session, &self.ignore, None, grace, Duration::ZERO)? {
                Ok(()) => return session.verdict(Ok(())),
                Err(_) if self.defer => {}
                Err(Timeout { mut missing, clues, .. }) => {
                    missing.splice(..0, cause::best(&clues).map(|clue| clue.text.clone()));
                    return session.verdict(Err(KubeError::Unhealthy(missing)));
                }
            }
        }
        // A strict gate takes a baseline too, because the user may waive what the preflight reports.
        let ignored = self.ignore.and(&session.cluster.unmanaged);
        let mut examiner = health::Examiner::new(session.api(), &ignored);
        let mut ailments = examiner.look(&health::Baseline::new())?;
        examiner.add_reasons(&session.cluster, &mut ailments);
        for ailment in &ailments {
            if self.defer {
                let finding = checks::UNHEALTHY
                    .finding(Severity::blocker_if(is_strict), "the cluster is not healthy")
                    .about(&ailment.object, ailment.to_string());
                cx.run_state::<Gathered>().findings.lock().push(finding);
            } else {
                cx.warn(format!("tolerating that {ailment}"));
            }
        }
        *session.shared.baseline.lock() = health::baseline(&ailments);
        Ok(Outcome::unchanged())
    }
}

/// Waits until nodes are Ready and control planes, Deployments, StatefulSets and DaemonSets are
/// available, as far as they were at the baseline.
#[derive(Params)]
pub struct HealthWait {
    /// The nodes and workloads that do not count.
    ignore: Selection,
    /// Queries that must pass too, as in the variable `health_prometheus`.
    prometheus: Option<Map>,
    /// How long to wait.
    #[param(default = 600)]
    timeout: Duration,
    /// How long the cluster must stay healthy at a stretch.
    #[param(default = 0)]
    steady: Duration,
}

refit_module::register!(HealthWait);

impl Module for HealthWait {
    const NAMES: &[&str] = &["refit.k8s.health_wait"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let prometheus = health_queries::read(cx, self.prometheus)?;
        wait(cx, &Session::of(cx)?, &self.ignore, prometheus.as_ref(), self.timeout, self.steady)?
            .map_err(KubeError::from)?;
        Ok(Outcome::unchanged())
    }
}

/// The outer error means that the cluster could not be asked, which says nothing about its health.
fn wait(
    cx: &Context<'_>,
    session: &Session<'_>,
    ignored: &Selection,
    prometheus: Option<&Prometheus>,
    timeout: Duration,
    steady: Duration,
) -> Result<Result<(), Timeout>, KubeError> {
    let (api, baseline) = (session.api(), session.shared.baseline.lock().clone());
    let ignored = ignored.and(&session.cluster.unmanaged);
    let (examiner, ailments) =
        (RefCell::new(health::Examiner::new(api, &ignored)), RefCell::new(Vec::new()));
    let explain = || examiner.borrow().explain(&session.cluster, &ailments.borrow());
    let wait = api.wait("a healthy cluster", timeout).steady_for(steady).explained_by(&explain);
    let waited = wait.try_until(&mut || {
        ailments.replace(examiner.borrow_mut().look(&baseline)?);
        let ailments = ailments.borrow();
        Ok(match prometheus.filter(|_| ailments.is_empty()) {
            Some(prometheus) => prometheus.look(api).iter().map(ToString::to_string).collect(),
            None => ailments.iter().map(ToString::to_string).collect(),
        })
    });
    for rollout in examiner.into_inner().stalled {
        if session.shared.stalled.lock().insert(rollout.clone()) {
            cx.warn(rollout);
        }
    }
    waited
}
