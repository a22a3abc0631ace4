//! The way back. None of it needs an API server.

use std::time::Duration;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits};
use refit_value::Value;

use super::Patience;
use crate::kubectl::Kubectl;
use crate::modules::cluster::session::Session;
use crate::modules::restore::own_machine;
use crate::program::in_parallel;
use crate::reconfigure::{Stage, Swap, Undo};
use crate::restore::revival::refuse_rival;
use crate::{Api, KubeError, Machine, Wait};

/// Longer than the Lease of a run that has ended stays in force.
const LEASE_END: Duration = Duration::from_mins(2);

/// Takes the node back, and notes on it why. Gives that reason again.
pub(super) fn after_failure(
    swap: &Swap<'_>,
    undo: &mut Undo,
    why: String,
) -> Result<String, Failure> {
    let host = &swap.machine.name;
    swap.observer.say(&format!("taking {host} back: {}", why.lines().next().unwrap_or_default()));
    undo.failure = Some(why.clone());
    match swap.take_back(undo) {
        Ok(()) => Ok(why),
        Err(error @ (KubeError::Stopped | KubeError::Host(_))) => Err(error.into()),
        Err(error) => Err(Failure::new(format!(
            "{why}\n{host} has its old files again, but does not come up with them either: {error}"
        ))),
    }
}

/// Gives the node the files that it had before the change, and waits for its components. Returns
/// whether it is `taken_back`, now or earlier.
#[derive(Params)]
pub struct ReconfigureTakeBack {
    /// What went wrong in this node's turn. With it, a node that was not in the middle of the change
    /// is left alone, since the change is not to blame.
    failure: Option<String>,
    /// The hosts that had their turn together. If the change has failed on another of them, this
    /// one is left to go back in its own turn.
    batch: Vec<String>,
    /// Take back the kubelet too. Without it the node is not `taken_back` yet.
    #[param(default = true)]
    kubelet: bool,
    #[param(flatten)]
    patience: Patience,
}

refit_module::register!(ReconfigureTakeBack);

impl Module for ReconfigureTakeBack {
    const NAMES: &[&str] = &["refit.k8s.reconfigure_take_back"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (session, machine) = (Session::of(cx)?, own_machine(cx)?);
        let outcome = |is_back: bool| Ok(Outcome::new(cx.changed()).with("taken_back", is_back));
        let Some(mut undo) = Undo::load(&machine)? else { return outcome(false) };
        // Only a Lease that is known to be another's stands in the way.
        let lease =
            session.shared.lease.lock().as_ref().map(|it| it.confirm(session.api().impatient()));
        if let Some(Err(lost @ KubeError::LeaseLost(_))) = lease {
            return Err(lost.into());
        }
        let swap = self.patience.swap(cx, &machine);
        let others = undos(&session, &self.batch).unwrap_or_default();
        let is_known = others.iter().any(|(_, other)| other.failure.is_some());
        match (undo.stage, self.failure) {
            (Stage::TakenBack, _) => {}
            (Stage::Changing, Some(why)) if !is_known => {
                drop(cx.change(|| after_failure(&swap, &mut undo, why))?)
            }
            (_, Some(_)) => return outcome(false),
            (_, None) if !self.kubelet => {
                cx.change(|| Ok(swap.take_back_but_kubelet(&mut undo)?))?;
                return outcome(false);
            }
            (_, None) => drop(cx.change(|| Ok(swap.take_back(&mut undo)?))?),
        }
        outcome(true)
    }
}

/// Notes that the change has failed, on the last of the hosts that has it. All are then taken back.
#[derive(Params)]
pub struct ReconfigureBlame {
    /// In the order of their turns.
    hosts: Vec<String>,
    /// What is wrong with the cluster.
    failure: String,
}

refit_module::register!(ReconfigureBlame);

impl Module for ReconfigureBlame {
    const NAMES: &[&str] = &["refit.k8s.reconfigure_blame"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let last = (undos(&session, &self.hosts)?.into_iter())
            .max_by_key(|(machine, _)| self.hosts.iter().rposition(|it| *it == machine.name));
        let (machine, mut undo) = last.ok_or_else(|| Failure::new(self.failure.clone()))?;
        undo.failure = Some(self.failure);
        session.change(|| undo.save(machine))?;
        Ok(Outcome::new(true))
    }
}

/// For a control plane that an earlier run left in the middle of a change: waits for it, and takes
/// it back if it does not come up. It comes before `refit.k8s.connect`, which needs an API server.
#[derive(Params)]
pub struct ReconfigureRecover {
    #[param(flatten)]
    patience: Patience,
}

refit_module::register!(ReconfigureRecover);

impl Module for ReconfigureRecover {
    const NAMES: &[&str] = &["refit.k8s.reconfigure_recover"];
    const TRAITS: Traits = Traits::OPENING_BOARD;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let machine = own_machine(cx)?;
        let swap = self.patience.swap(cx, &machine);
        let halfway = || -> Result<_, KubeError> {
            let undo = Undo::load(&machine)?;
            Ok(undo.filter(|it| matches!(it.stage, Stage::Changing | Stage::TakingBack)))
        };
        let Some(undo) = halfway()? else { return Ok(Outcome::unchanged()) };
        let ailments = swap.ailments(&undo)?;
        if ailments.is_empty() {
            return Ok(Outcome::unchanged());
        }
        if cx.check {
            return Err(Failure::new(format!(
                "{} is in the middle of a change, and is not up: {}. A real run waits for it, and \
                 takes it back if it does not come up",
                machine.name,
                ailments.join("; ")
            )));
        }
        // The run that began the change may be alive, and at work on it.
        let kubectl = Kubectl::on(&machine, None, swap.kubeconfig);
        let api = Api { kubectl: &kubectl, observer: cx, patience: Duration::ZERO };
        Wait::new(cx, "the earlier run's Lease to end", LEASE_END)
            .until(|| Ok(Vec::from_iter(refuse_rival(api).err().map(|it| it.to_string()))))?;
        let Some(mut undo) = halfway()? else { return Ok(Outcome::unchanged()) };
        cx.change(|| {
            if undo.stage == Stage::TakingBack {
                return Ok(swap.take_back(&mut undo)?);
            }
            match swap.await_all(&mut undo) {
                Ok(()) => Ok(()),
                Err(error @ (KubeError::Stopped | KubeError::Host(_))) => Err(error.into()),
                Err(error) => after_failure(&swap, &mut undo, error.to_string()).map(drop),
            }
        })?;
        Ok(Outcome::new(true))
    }
}

/// Returns whether the change `has_failed` on one of the hosts, in this run or in an interrupted one;
/// the `hosts` that have the change; and those of them that have it in their `kubelets`.
#[derive(Params)]
pub struct ReconfigureSurvey {
    /// The hosts that the run may change.
    hosts: Vec<String>,
}

refit_module::register!(ReconfigureSurvey);

impl Module for ReconfigureSurvey {
    const NAMES: &[&str] = &["refit.k8s.reconfigure_survey"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let mut all = undos(&session, &self.hosts)?;
        let has_failed = all.iter().any(|(_, undo)| undo.failure.is_some());
        all.retain(|(_, undo)| undo.stage != Stage::TakenBack);
        let hosts = |is_wanted: fn(&Undo) -> bool| -> Value {
            all.iter().filter(|(_, undo)| is_wanted(undo)).map(|(it, _)| &it.name).collect()
        };
        Ok(Outcome::unchanged()
            .with("has_failed", has_failed)
            .with("hosts", hosts(|_| true))
            .with("kubelets", hosts(Undo::has_kubelet)))
    }
}

/// The hosts that have a way back, each with it.
pub(super) fn undos<'a>(
    session: &'a Session<'_>,
    hosts: &[String],
) -> Result<Vec<(&'a Machine, Undo)>, KubeError> {
    let machines = session.cluster.reachable().map(|member| &member.machine);
    let machines: Vec<_> = machines.filter(|machine| hosts.contains(&machine.name)).collect();
    let found = in_parallel(&machines, |machine| Ok(Undo::load(machine)?.map(|it| (*machine, it))));
    found.into_iter().filter_map(Result::transpose).collect()
}
