use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexSet;
use refit_event::Event;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::Value;
use serde_json::json;

use super::{Gathered, Reviewed, span_to};
use crate::drain::Impact;
use crate::error::at_most;
use crate::modules::cluster::etcd;
use crate::modules::cluster::params::Permissions;
use crate::modules::cluster::session::Session;
use crate::preflight::cluster::{self, Course};
use crate::preflight::node::Kept;
use crate::preflight::{Judge, Minor, Report, Rules, Waivers};
use crate::proposal::abridged;
use crate::proposal::findings::{Findings, Refusals};
use crate::upgrade::UpgradeRecord;
use crate::{KubeError, Version};

/// How many warnings of one kind are shown, and how many blockers are named in the failure.
const MOST_SHOWN: usize = 20;

/// Looks through the cluster for what the upgrade would break, and shows one report of that and of
/// the checks that were deferred to it. Fails on a blocker. Returns `blocked` and the `report`.
#[derive(Params)]
pub struct Preflight {
    /// The target.
    version: Version,
    /// The hosts that would be upgraded.
    hosts: Vec<String>,
    /// Files or folders of further rules, on the jump host.
    rules: Vec<PathBuf>,
    /// The rules, or ids of findings, that do not block.
    waive: Vec<String>,
    /// A file on the jump host for the report as JSON. It is written in check mode too.
    report: Option<PathBuf>,
    /// Only warn that a blocker would stop a real run.
    advisory: bool,
    /// Leave the report to the end of the run: to `refit.k8s.show_plan` in check mode, and otherwise
    /// to the account of the refusal, if there is a blocker.
    for_plan: bool,
    /// How long an unhealthy workload is given to recover.
    #[param(default = 30)]
    patience: Duration,
    #[param(flatten)]
    permissions: Permissions,
}

refit_module::register!(Preflight);

impl Module for Preflight {
    const NAMES: &[&str] = &["refit.k8s.preflight"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (rules, span) = (Rules::load(&self.rules, cx.files)?, span_to(&session, self.version));
        let waivers = Waivers::new(&self.waive, &rules)?;

        let members = self.hosts.iter().map(|host| session.cluster.member(host));
        let members = members.collect::<Result<Vec<_>, _>>()?;
        let is_repair = session.upgrade().is_ok_and(|it| it.interrupted().next().is_some());
        let earlier = if is_repair { UpgradeRecord::load(session.api())? } else { None };
        let hops = session.upgrade().map(|it| it.hops_left().to_vec()).unwrap_or_default();
        let node_of = |host: &String| Some(session.cluster.member(host).ok()?.node.as_str());
        let batches: IndexSet<_> =
            hops.iter().flat_map(|hop| &hop.batches).filter(|batch| batch.len() > 1).collect();
        let course = Course {
            batches: batches
                .iter()
                .map(|batch| batch.iter().filter_map(node_of).collect())
                .collect(),
            unmanaged: &session.cluster.unmanaged,
            drained: (members.iter().filter(|_| session.cluster.members.len() > 1))
                .map(|member| member.node.as_str())
                .collect(),
            control_planes: (members.iter().filter(|member| member.is_control_plane))
                .map(|member| member.node.as_str())
                .collect(),
            etcd: (!etcd::is_skipped(cx, &session.cluster)?).then_some(&*session.cluster),
            consent: self.permissions.into(),
            recovery: if self.advisory { Duration::ZERO } else { self.patience },
            is_repair,
            is_cleared: earlier.is_some_and(|record| Minor::from(record.target) >= span.target),
        };
        let (mut findings, impact) =
            cluster::examine(session.api(), &Judge::new(&rules, span), &course)?;
        let gathered = cx.run_state::<Gathered>();
        findings.append(&mut gathered.findings.lock());
        *gathered.stored.lock() = None;

        let report = Report::new(span, findings, &waivers);
        let kept = std::mem::take(&mut *gathered.kept.lock());
        let mut json = report.json();
        json["kept_edits"] = (kept.iter())
            .map(
                |(it, hosts)| json!({"component": it.component, "edits": it.names, "hosts": hosts}),
            )
            .collect();
        publish(cx, &json, self.report.filter(|path| !path.as_os_str().is_empty()))?;
        let kept: Vec<_> = kept.iter().map(|(edits, hosts)| describe(edits, hosts)).collect();
        let blockers = report.blockers();
        let is_blocked = !blockers.is_empty();
        if !(self.for_plan && (cx.check || is_blocked)) {
            show(cx, &kept, &report);
        }
        let findings = report.into_findings();
        if self.for_plan
            && !(cx.check && self.advisory)
            && let Some(refusal) = Findings::new(&findings, &Refusals::new(), &[]).refusal()
        {
            let failure = Failure::new(refusal.headline.clone()).with("blocked", true);
            session.shared.conclude(refusal);
            return Err(failure);
        }
        let first = Findings::new(&findings, &Refusals::new(), &[]).first_blocker();
        note_grace_periods(&session, &impact);
        *gathered.reviewed.lock() = Some(Reviewed { findings, kept, impact });

        let outcome = match refusal(&blockers) {
            _ if self.for_plan => Outcome::unchanged().with("blocked", is_blocked),
            Err(error) if !self.advisory => {
                let lines: Vec<_> = first.into_iter().chain([error.to_string()]).collect();
                return Err(Failure::new(lines.join("\n")).with("blocked", true));
            }
            refusal => session.verdict(refusal)?,
        };
        Ok(outcome.with("report", Value::from_serde(&json).unwrap_or_default()))
    }
}

/// For the estimate of the upgrade's duration.
fn note_grace_periods(session: &Session<'_>, impact: &Impact) {
    let Ok(mut upgrade) = session.upgrade() else { return };
    for member in &session.cluster.members {
        let waits = upgrade.estimate.waits.entry(member.machine.name.clone()).or_default();
        waits.longest_grace_period = impact.longest_grace_period.get(&member.node).copied();
    }
}

fn describe(edits: &Kept, hosts: &BTreeSet<String>) -> String {
    let place = if hosts.is_empty() { String::new() } else { format!(" on {}", abridged(hosts)) };
    format!("{}{place}: {}", edits.component, edits.names.join(", "))
}

fn show(cx: &Context<'_>, kept: &[String], report: &Report) {
    let kept = (!kept.is_empty())
        .then(|| format!("Edits that the upgrade keeps:\n  - {}\n\n", kept.join("\n  - ")));
    let message = &(kept.unwrap_or_default() + &report.text(MOST_SHOWN));
    cx.sink().emit(Event::Note { verbosity: 0, host: None, message });
}

fn publish(
    cx: &Context<'_>,
    json: &serde_json::Value,
    file: Option<PathBuf>,
) -> Result<(), Failure> {
    let json = format!("{json:#}\n");
    cx.sink().emit(Event::Attachment {
        step: cx.step,
        name: "preflight.json",
        bytes: json.as_bytes(),
    });
    let Some(path) = file else { return Ok(()) };
    // Private, because it is not masked.
    let mut options = File::options();
    options.write(true).create(true).truncate(true).mode(0o600);
    let written = options.open(&path).and_then(|mut file| file.write_all(json.as_bytes()));
    written.map_err(|source| KubeError::Local { path, source }.into())
}

fn refusal(blockers: &[String]) -> Result<(), KubeError> {
    let what = "the preflight found blockers; fix them, or name them in `preflight_waive`";
    KubeError::unless_blocked(what, at_most(MOST_SHOWN, blockers))
}
