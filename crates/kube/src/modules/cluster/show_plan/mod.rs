mod images;
mod steps;

use std::collections::BTreeSet;

use chrono::Utc;
use refit_event::Event;
use refit_event::conclusion::{Block, Conclusion, ConclusionKind, Section};
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use serde_json::{Value, json};

use super::etcd;
use super::params::Backups;
use super::session::Session;
use crate::drain::{Impact, Moved};
use crate::modules::images::Planned;
use crate::modules::preflight::{Gathered, Reviewed};
use crate::proposal::api::Outage;
use crate::proposal::duration::Parts;
use crate::proposal::findings::Findings;
use crate::proposal::versions::with_hops;
use crate::proposal::{abridged, backup, counted, paragraph, pods, versions};
use crate::upgrade::estimate::about;
use crate::upgrade::{HopPlan, Upgrade};

/// In check mode, ends the run with the whole plan of the upgrade, and fails if that has a blocker.
/// A real run only says how long it will take, and what will be down.
#[derive(Params)]
pub struct ShowPlan {
    /// What `image_plan` returned.
    images: Vec<Planned>,
    /// Whether the nodes pull the images before the first change.
    #[param(default = true)]
    prepull: bool,
    /// Whether the upgrade is rehearsed.
    #[param(default = true)]
    rehearsal: bool,
    /// Whether the health gate has Prometheus queries.
    queries: bool,
    #[param(flatten)]
    backups: Backups,
    /// Whether old backups are removed from the nodes first.
    prune_backups: bool,
}

refit_module::register!(ShowPlan);

impl Module for ShowPlan {
    const NAMES: &[&str] = &["refit.k8s.show_plan"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (upgrade, gathered) = (session.upgrade()?, cx.run_state::<Gathered>());
        let mut reviewed = gathered.reviewed.lock().take().unwrap_or_default();
        if !cx.check {
            let lines = self.subjects(cx, &session, &upgrade, &reviewed)?.gists;
            let message = &format!("What to expect:\n  - {}", lines.join("\n  - "));
            cx.sink().emit(Event::Note { verbosity: 0, host: None, message });
            return Ok(Outcome::unchanged());
        }

        reviewed.findings.append(&mut gathered.findings.lock());
        reviewed.findings.sort();
        let refusals = gathered.refusals.lock().clone();
        let remarks = session.shared.remarks();
        let findings = Findings::new(&reviewed.findings, &refusals, &remarks);
        let (headline, sections) = if upgrade.plan.is_empty() {
            nothing_to_do(&upgrade, &findings)
        } else {
            let subjects = self.subjects(cx, &session, &upgrade, &reviewed)?;
            attach_details(cx, &upgrade, &reviewed.impact);
            whole_plan(cx, &upgrade, subjects, &findings)
        };
        let result = if findings.is_blocked() {
            Err(Failure::new(headline.clone()).with("blocked", true))
        } else {
            Ok(Outcome::unchanged().with("blocked", false))
        };
        session.shared.conclude(Conclusion { kind: ConclusionKind::Plan, headline, sections });
        result
    }
}

/// All of the plan but its findings.
struct Subjects {
    cluster: String,
    unmanaged: String,
    gists: Vec<String>,
    sections: Vec<Section>,
}

impl ShowPlan {
    fn subjects(
        &self,
        cx: &Context<'_>,
        session: &Session<'_>,
        upgrade: &Upgrade,
        reviewed: &Reviewed,
    ) -> Result<Subjects, Failure> {
        let (api, cluster) = (session.api(), &*session.cluster);
        let configuration = api.stored_configuration("kubeadm-config", "ClusterConfiguration")?;
        let static_pods = api.control_plane_pods()?;
        let restarted: BTreeSet<_> =
            upgrade.plan.iter().flat_map(|hop| &hop.control_planes).map(String::as_str).collect();
        let outage = Outage::foresee(cluster, &restarted, &configuration, &static_pods);
        let duration = Parts::of(upgrade, self.rehearsal);
        let backed_up = upgrade.plan.iter().filter(|hop| !hop.control_planes.is_empty());
        let backups = backup::Backups {
            names: backed_up.map(|hop| format!("before-{}", hop.version.tag())).collect(),
            folder: self.backups.folder(),
            is_encrypted: self.backups.password().is_some(),
            covers_etcd: !etcd::is_skipped(cx, cluster)?,
            prunes: self.prune_backups,
        };
        let mut gists = vec![
            format!("Duration: about {}", about(duration.total)),
            outage.gist(),
            pods::gist(&reviewed.impact),
            backups.gist(),
        ];
        gists.extend(steps::gates_gist(upgrade));
        gists.extend((!self.rehearsal).then(|| "Rehearsal: turned off".to_owned()));
        let mut subjects = Subjects {
            cluster: name_of(&configuration),
            unmanaged: abridged(&cluster.unmanaged_nodes),
            gists,
            sections: Vec::new(),
        };
        if !cx.check {
            return Ok(subjects);
        }

        let [etcd, dns] = images::companions(api, &configuration, &static_pods, &self.images)?;
        let hooks = cx.run_state::<Gathered>().hooks.lock().clone();
        let restore = |name: Option<&str>| {
            let mut command = cx.invocation().for_playbook("restore_control_plane");
            if let Some(name) = name {
                command = command.with_variable("restore_backup", name);
            }
            command.line(&**cx.sink())
        };
        let sections = &mut subjects.sections;
        sections.push(versions::section(upgrade, &etcd, &dns));
        sections.extend(steps::order(upgrade));
        sections.push(steps::stops(upgrade, &hooks, self.rehearsal, self.queries));
        sections.push(outage.section());
        sections.extend(pods::sections(&reviewed.impact, cluster));
        sections.push(duration.section());
        let kept = if reviewed.kept.is_empty() {
            paragraph("None was found.")
        } else {
            Block::List(reviewed.kept.clone())
        };
        sections.push(Section::new("Hand edits that are kept", vec![kept]));
        sections.push(images::section(&self.images, self.prepull));
        sections.extend(backups.section(cluster)?);
        sections.push(backups.way_back(restore));
        Ok(subjects)
    }
}

fn name_of(configuration: &Value) -> String {
    let setting = |key: &str| configuration[key].as_str().filter(|it| !it.is_empty());
    let endpoint = setting("controlPlaneEndpoint").map(|it| format!(" at {it}"));
    format!("{}{}", setting("clusterName").unwrap_or("kubernetes"), endpoint.unwrap_or_default())
}

fn nothing_to_do(upgrade: &Upgrade, findings: &Findings<'_>) -> (String, Vec<Section>) {
    let behind =
        versions::left_behind(upgrade).map(|text| Section::untitled(vec![paragraph(text)]));
    let sections = behind.into_iter().chain(findings.blockers()).chain(findings.warnings());
    let headline = format!("Nothing to upgrade: the chosen nodes run {}", upgrade.record.target);
    let tally = findings.is_blocked().then(|| format!("; {}", findings.tally()));
    (headline + &tally.unwrap_or_default(), sections.collect())
}

fn whole_plan(
    cx: &Context<'_>,
    upgrade: &Upgrade,
    subjects: Subjects,
    findings: &Findings<'_>,
) -> (String, Vec<Section>) {
    let record = &upgrade.record;
    let (verdict, advice, next) = if findings.is_blocked() {
        ("Not ready", "Deal with the blockers, and check again:", cx.invocation())
    } else {
        ("Ready", "This carries out the plan:", with_hops(cx.invocation().for_real(), upgrade))
    };
    let (from, tally) = (upgrade.oldest_version(), findings.tally());
    let headline = format!("{verdict} to upgrade from {from} to {}: {tally}", record.target);

    let checked = Utc::now().format("%F %R UTC");
    let control_planes: BTreeSet<_> =
        upgrade.plan.iter().flat_map(|it| &it.control_planes).collect();
    let mut lines = vec![
        format!("Cluster: {}, as it was on {checked}", subjects.cluster),
        format!(
            "Changes: {} and {}, in {}",
            counted(control_planes.len(), "control plane"),
            counted(upgrade.hosts.len() - control_planes.len(), "worker"),
            counted(upgrade.plan.len(), "hop")
        ),
    ];
    if upgrade.is_resumed {
        let (who, when) = (&record.started_by, record.started.format("%F %R UTC"));
        lines.push(format!("Finishes the upgrade that {who} began on {when}"));
    }
    let unmanaged = subjects.unmanaged;
    lines.extend((!unmanaged.is_empty()).then(|| format!("Left out as unmanaged: {unmanaged}")));
    lines.extend(subjects.gists);

    let mut sections = vec![Section::untitled(vec![Block::List(lines)])];
    sections.extend(findings.blockers());
    sections.extend(subjects.sections);
    sections.extend(findings.warnings().into_iter().chain(findings.waived()));
    // On a console the top has scrolled away, so the verdict is given again.
    let advice = paragraph(format!("{verdict}: {tally}. {advice}"));
    sections.push(Section::new("Next", vec![advice, Block::Command(next.line(&**cx.sink()))]));
    (headline, sections)
}

/// Every batch and every workload, which the plan of a large cluster only counts.
fn attach_details(cx: &Context<'_>, upgrade: &Upgrade, impact: &Impact) {
    let hop = |it: &HopPlan| json!({"version": it.version, "control_planes": it.control_planes, "batches": it.batches});
    let workload = |it: &Moved| json!({"workload": it.title(), "pods": it.pods, "evicted": it.leaving, "down": it.is_down()});
    let details = json!({
        "hops": upgrade.plan.iter().map(hop).collect::<Value>(),
        "workloads": impact.workloads.iter().map(workload).collect::<Value>(),
    });
    let text = format!("{details:#}\n");
    cx.sink().emit(Event::Attachment { step: cx.step, name: "plan.json", bytes: text.as_bytes() });
}
