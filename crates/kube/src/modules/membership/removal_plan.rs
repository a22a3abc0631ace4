use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits};
use refit_value::{Map, Value};

use super::refuse;
use crate::backup;
use crate::etcd::Etcd;
use crate::membership::{self, Departure, Leaver};
use crate::modules::cluster::question::Question;
use crate::modules::cluster::session::Session;

/// Works out what is left of the removal of some hosts, and refuses what would cost the quorum or
/// the last control plane. Returns the `hosts` in their order; those that are `drained` first;
/// whether one `is_down`; whether an earlier run is `resumed`, whose health baseline then stands;
/// and the `steps` and `details` for `refit.k8s.propose`.
#[derive(Params)]
pub struct RemovalPlan {
    /// The hosts that are to leave.
    hosts: Vec<String>,
    /// The inventory's group etcd.
    etcd: Vec<String>,
    /// The etcd member of a control plane whose Node has been deleted already.
    etcd_member: Option<String>,
}

refit_module::register!(RemovalPlan);

impl Module for RemovalPlan {
    const NAMES: &[&str] = &["refit.k8s.removal_plan"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, cluster) = (session.api(), &*session.cluster);
        let (nodes, departures) = (api.nodes()?, Departure::all(api)?);
        let chosen = self.hosts.iter().map(|host| Leaver::of(cluster, host, &nodes, &departures));
        let mut chosen = chosen.collect::<Result<Vec<_>, _>>()?;
        for leaver in chosen.iter_mut().filter(|it| it.is_control_plane && it.node.is_none()) {
            leaver.etcd_member.clone_from(&self.etcd_member);
        }
        // What is down already goes first, since etcd is the safer for it.
        chosen.sort_by_key(|it| (it.unfinished().is_none(), it.is_ready(), it.is_control_plane));
        let has_control_plane = chosen.iter().any(|it| it.is_control_plane);
        let etcd = if has_control_plane { membership::stacked_etcd(cluster, "")? } else { None };

        let strays = etcd.as_ref().map(|etcd| membership::stray_members(&chosen, &nodes, etcd));
        let mut refusals = strays.transpose()?.unwrap_or_default();
        let (mut leavers, mut steps, mut details) = (Vec::new(), Vec::new(), Map::new());
        for leaver in chosen {
            let work = work_on(&leaver, etcd.as_ref())?;
            let (host, marks) = (leaver.host(), leaver.marks().names());
            if work.is_empty() {
                continue;
            }
            steps.push(format!("{}. {host}: {}", steps.len() + 1, work.join(", ")));
            details.insert(
                format!("Kept for the replacement of {host}").into(),
                marks.join("\n").into(),
            );
            if let Some(earlier) = leaver.unfinished() {
                session.shared.baseline.lock().clone_from(&earlier.baseline);
            }
            if leaver.fault.is_some() {
                cx.warn(format!(
                    "{host} cannot be reached, so it keeps its keys, and its pods start elsewhere at \
                     once. Make sure that it is off. If it comes back, run this again"
                ));
            }
            if leaver.fault.is_none() && !backup::on_node(leaver.machine)?.is_empty() {
                cx.warn(format!(
                    "{host} keeps its backups in {}, which hold the cluster's keys and Secrets",
                    backup::NODE_FOLDER
                ));
            }
            if etcd.is_none() && self.etcd.iter().any(|it| it == host) {
                cx.warn(format!("{host} stays a member of the external etcd"));
            }
            leavers.push(leaver);
        }
        let configuration = api.stored_configuration("kubeadm-config", "ClusterConfiguration")?;
        refusals.extend(membership::refusals(
            api,
            cluster,
            &leavers,
            &nodes,
            etcd.as_ref(),
            &configuration,
        )?);
        refuse(&session, "the removal is refused", refusals)?;

        session.shared.closing.lock().queue(leavers.iter().map(|it| it.host().to_owned()));
        let drained = leavers.iter().filter(|it| it.needs_drain()).map(Leaver::host);
        Ok(Outcome::unchanged()
            .with("hosts", leavers.iter().map(Leaver::host).collect::<Value>())
            .with("drained", drained.collect::<Value>())
            .with("is_down", leavers.iter().any(|it| !it.is_ready()))
            .with("resumed", leavers.iter().any(|it| it.unfinished().is_some()))
            .with("steps", steps)
            .with("details", details))
    }
}

fn work_on(leaver: &Leaver<'_>, etcd: Option<&Etcd<'_>>) -> Result<Vec<String>, Failure> {
    let member = etcd.map(|etcd| leaver.member_of(etcd)).transpose()?.flatten();
    let work = [
        leaver.unfinished().map(|_| "left unfinished".to_owned()),
        leaver.needs_drain().then(|| "drain it".to_owned()),
        member.map(|member| format!("remove the etcd member {}", member.name)),
        leaver.node.as_ref().map(|node| format!("delete the Node {}", node.name())),
        leaver
            .needs_reset()?
            .then(|| "erase its keys, its pods' local data and any etcd data".to_owned()),
    ];
    Ok(work.into_iter().flatten().collect())
}

/// Fails unless the user agrees to the removal at the terminal.
#[derive(Params)]
pub struct RemovalConfirm {}

refit_module::register!(RemovalConfirm);

impl Module for RemovalConfirm {
    const NAMES: &[&str] = &["refit.k8s.removal_confirm"];
    const TRAITS: Traits = Traits::PROMPTING;
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        const QUESTION: Question =
            Question { word: "remove", work: "removal", variable: "remove_confirm" };
        QUESTION.ask(cx).map(|()| Outcome::unchanged())
    }
}
