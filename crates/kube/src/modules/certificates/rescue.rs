use std::time::Duration;

use chrono::TimeDelta;
use refit_module::{Choice, Context, Module, ModuleResult, Outcome, Params, RunScoped, Traits};
use refit_value::Map;

use super::params::Renewal;
use super::review::{of_external_etcd, renewals};
use crate::certificate::{Claim, Review};
use crate::modules::cluster::params::Hosts;
use crate::modules::restore::own_machine;
use crate::program::in_parallel;
use crate::{Api, ClusterState, KubeError, Machine, Survey, etcd, kubeadm, members};

const ANSWER_TIME: Duration = Duration::from_secs(15);
const NOW: TimeDelta = TimeDelta::zero();
const NO_SELECTOR: &str = "`node_selector` needs the API; choose the hosts with --limit";
const LEFT_OUT: &str = "certificates have expired too, and --limit leaves the host out";

/// This run's claim.
pub struct Rescue(pub Claim);

impl Default for Rescue {
    fn default() -> Self {
        Self(Claim::new())
    }
}

impl RunScoped for Rescue {}

/// Finds the hosts that an expired certificate has put out of service, and those whose rescue is
/// unfinished. It changes nothing, and needs no API server. If none answers, it refuses a rescue
/// that would not bring one back. Returns the `hosts`, the `steps` by host, and
/// whether the `api_answers`.
#[derive(Params)]
pub struct CertificateRescuePlan {
    #[param(flatten)]
    hosts: Hosts,
    #[param(flatten)]
    renewal: Renewal,
    /// The hosts that the run may change.
    chosen: Vec<String>,
    /// Whether a selector narrows those down, which takes an API server.
    has_selector: bool,
}

refit_module::register!(CertificateRescuePlan);

impl Module for CertificateRescuePlan {
    const NAMES: &[&str] = &["refit.k8s.certificate_rescue_plan"];
    const TRAITS: Traits = Traits::OPENING_BOARD;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let survey = self.hosts.survey(cx)?;
        cx.run_state::<ClusterState>().closing.lock().note_survey(&survey);
        let api = Api { kubectl: &survey.kubectl, observer: cx, patience: Duration::ZERO };
        let api_answers = api.run(&["get", "--raw", "/api/v1/nodes?limit=1"], ANSWER_TIME).is_ok();

        let (mut hosts, mut steps, mut warnings) = (Vec::new(), Map::new(), Vec::new());
        // For each control plane, why it would stay down.
        let mut lost = Vec::new();
        for (machine, is_control_plane) in suspects(&survey)? {
            let (name, mut review) = (&machine.name, self.renewal.review(cx, machine)?);
            let (is_chosen, is_begun) =
                (self.chosen.contains(name), Claim::holder(machine)?.is_some());
            let has_expired = review.expired().next().is_some();
            if is_control_plane {
                let left_out = (has_expired && !is_chosen).then(|| LEFT_OUT.to_owned());
                let causes = review.beyond_rescue().chain(left_out);
                lost.push(causes.map(|cause| format!("on {name}, {cause}")).collect());
            }
            warnings.extend(review.warnings().filter(|_| is_chosen).map(|it| (name, it)));
            if is_chosen && (has_expired || is_begun) {
                review.kubelet.take_if(|due| !due.has_expired());
                let begun = is_begun.then(|| "left unfinished".to_owned());
                let facts: Vec<_> = begun.into_iter().chain(renewals(&review)).collect();
                steps.insert(name.into(), format!("{name}: {}", facts.join(", ")).into());
                hosts.push(name.clone());
            }
        }

        let strangers = members::strangers(&survey.listed());
        if !strangers.is_empty() && !hosts.is_empty() {
            return Err(KubeError::Mismatch(strangers).into());
        }
        if !api_answers {
            let mut obstacles = obstacles(&survey, lost)?;
            obstacles.extend((self.has_selector && !hosts.is_empty()).then(|| NO_SELECTOR.into()));
            let what = "the API does not answer, and this run cannot bring it back";
            KubeError::unless_blocked(what, obstacles)?;
        }
        if cx.check && !hosts.is_empty() {
            // The plan ends with the rescue, before the review that would give them.
            warnings.iter().for_each(|(name, line)| cx.warn(format!("on {name}, {line}")));
        }
        Ok(Outcome::unchanged()
            .with("hosts", hosts)
            .with("steps", steps)
            .with("api_answers", api_answers))
    }
}

/// Why too few control planes would come back: stacked etcd needs most of them, and an external
/// one most of its own members.
fn obstacles(survey: &Survey, lost: Vec<Vec<String>>) -> Result<Vec<String>, KubeError> {
    let Some(first) = survey.reachable_control_planes().first().copied() else {
        return Ok(Vec::new());
    };
    let needed = if etcd::is_external(first)? { 1 } else { survey.control_planes / 2 + 1 };
    let able = lost.iter().filter(|causes| causes.is_empty()).count();
    let mut obstacles = if able < needed { lost.concat() } else { Vec::new() };
    let members = of_external_etcd(first, NOW)?;
    if members.iter().flatten().count() * 2 > members.len() {
        obstacles.extend(members.into_iter().flatten());
    }
    Ok(obstacles)
}

/// The control planes, with `true`, and the workers that may need a rescue. A host that is down is left to
/// `refit.k8s.connect`, which refuses it if the run needs it.
fn suspects(survey: &Survey) -> Result<Vec<(&Machine, bool)>, KubeError> {
    let all = survey.machines.iter().enumerate();
    let reached: Vec<_> = all.filter(|(index, _)| survey.identities[*index].is_ok()).collect();
    let suspects = in_parallel(&reached, |&(index, machine)| {
        let is_control_plane = index < survey.control_planes;
        let is_suspect = is_control_plane
            || Review::of(machine, NOW, || true)?.kubelet.is_some()
            || Claim::holder(machine)?.is_some();
        Ok(is_suspect.then_some((machine, is_control_plane)))
    });
    suspects.into_iter().filter_map(Result::transpose).collect()
}

/// Notes on the host that this run is rescuing it, or that the rescue is over. While there is no
/// Lease to take, the run that began last goes on, and any other stops at its next step.
#[derive(Params)]
pub struct CertificateRescue {
    /// `begun` also waits for a kubeadm that an earlier run left running.
    state: State,
}

#[derive(Choice, Clone, Copy)]
enum State {
    Begun,
    Finished,
}

refit_module::register!(CertificateRescue);

impl Module for CertificateRescue {
    const NAMES: &[&str] = &["refit.k8s.certificate_rescue"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let machine = &own_machine(cx)?;
        cx.change(|| {
            Ok(match self.state {
                State::Begun => (cx.run_state::<Rescue>().0.take(machine))
                    .and_then(|()| kubeadm::wait_until_idle(&[machine], cx)),
                State::Finished => Claim::release(machine),
            }?)
        })?;
        Ok(Outcome::new(true))
    }
}
