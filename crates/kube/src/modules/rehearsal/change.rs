use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::Rehearsed;
use super::control_plane::Venue;
use super::kubelet::{Way, needs, set_up_of};
use crate::edits::{KUBELET, STATIC_PODS};
use crate::modules::cluster::etcd::is_skipped;
use crate::modules::cluster::session::Session;
use crate::modules::reconfigure::Planned;
use crate::program::output;
use crate::reconfigure::Change;
use crate::rehearsal::kubelet::Trial;
use crate::rehearsal::{Findings, Halt, Sandbox, Stage};
use crate::{Member, Version, etcd};

/// Starts the node's control plane and its kubelet from the files that `refit.k8s.reconfigure_plan`
/// has worked out, where they can reach and change nothing. What it finds is left to
/// `refit.k8s.rehearsal_report`.
#[derive(Params)]
pub struct RehearseChange {
    #[param(flatten)]
    venue: Venue,
}

refit_module::register!(RehearseChange);

impl Module for RehearseChange {
    const NAMES: &[&str] = &["refit.k8s.rehearse_change"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (session, planned) = (Session::of(cx)?, cx.run_state::<Planned>());
        let (member, version) = (session.member()?, planned.rollout()?.version);
        let change = planned.change(&member.machine.name)?;
        if restarts_a_pod(&change) {
            let mut findings = Findings::new(&member.machine.name);
            let mut has_snapshot = needs_snapshot(&session, &planned, member, &change);
            if has_snapshot && is_skipped(cx, &session.cluster)? {
                findings
                    .not_checked("the cluster's objects", "skip_external_etcd allows no snapshot");
                has_snapshot = false;
            }
            let stages = [Stage { version, pods: change.objects.clone() }];
            self.venue.run(cx, &session, &stages, Vec::new(), has_snapshot, &mut findings)?;
            cx.run_state::<Rehearsed>().findings.lock().extend(findings.all);
        }
        if change.restarts(KUBELET) {
            self.try_kubelet(cx, member, &change, member.kubelet.unwrap_or(version))?;
        }
        Ok(Outcome::unchanged())
    }
}

impl RehearseChange {
    fn try_kubelet(
        &self,
        cx: &Context<'_>,
        member: &Member,
        change: &Change,
        version: Version,
    ) -> Result<(), Failure> {
        let (machine, rehearsed) = (&member.machine, cx.run_state::<Rehearsed>());
        let Some(set_up) = set_up_of(member, &rehearsed)? else { return Ok(()) };
        let lines = change.difference.iter().filter(|(part, _)| part == "kubelet");
        let likeness = set_up.likeness(member, &change.patches)?;
        let key = format!("{likeness} {version} {:?}", lines.collect::<Vec<_>>());
        rehearsed.kubelets.share((key, Way::default(), false), &machine.name, version, || {
            let sandbox = Sandbox::open(machine, cx, &needs(&self.venue.dir))?;
            let program = output(&*machine.host, &["sh", "-c", "command -v kubelet"]);
            let trial = Trial {
                sandbox: &sandbox,
                program: &program.map_err(Halt::from)?,
                version,
                configuration: change.objects.get(KUBELET),
                retired_flags: &[],
            };
            Ok(vec![(version, trial.run(&set_up)?)])
        })?;
        Ok(())
    }
}

fn restarts_a_pod(change: &Change) -> bool {
    STATIC_PODS.into_iter().any(|pod| change.restarts(pod))
}

/// One control plane gets the cluster's data, if possible not that of etcd's leader. So does each
/// whose encryption changes, since on an empty etcd a lost key would pass.
fn needs_snapshot(
    session: &Session<'_>,
    planned: &Planned,
    member: &Member,
    change: &Change,
) -> bool {
    let mut lines = change.difference.iter().flat_map(|(_, lines)| lines);
    let mut machines = etcd::control_planes(&session.cluster, None);
    machines.retain(|machine| planned.change(&machine.name).is_ok_and(|it| restarts_a_pod(&it)));
    let follower = machines.iter().find(|it| machines.len() > 1 && etcd::has_follower(it));
    follower.or(machines.first()).is_some_and(|chosen| chosen.name == member.machine.name)
        || lines.any(|line| line.contains("--encryption-provider-config"))
}
