use std::collections::BTreeSet;
use std::path::PathBuf;

use refit_event::Event;
use refit_event::conclusion::{Block, Conclusion, ConclusionKind, Section};
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::Value;

use super::Rehearsed;
use crate::Version;
use crate::modules::cluster::session::Session;
use crate::preflight::{Finding, Report, Rules, Span, Waivers, checks};
use crate::proposal::findings::{Findings, Refusals};
use crate::proposal::versions::with_hops;
use crate::proposal::{abridged, counted, paragraph};
use crate::upgrade::Upgrade;

const MOST_SHOWN: usize = 20;

/// Shows what the rehearsals have found, and fails on a blocker. Returns the `report`.
/// A run that goes no further ends with an account of the rehearsal.
#[derive(Params)]
pub struct RehearsalReport {
    /// The target.
    version: Version,
    /// Files or folders of the preflight's further rules, which `waive` may name.
    rules: Vec<PathBuf>,
    /// The rules, or ids of findings, that do not block.
    waive: Vec<String>,
}

refit_module::register!(RehearsalReport);

impl Module for RehearsalReport {
    const NAMES: &[&str] = &["refit.k8s.rehearsal_report"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let waivers = Waivers::new(&self.waive, &Rules::load(&self.rules, cx.files)?)?;
        let mut findings = std::mem::take(&mut *cx.run_state::<Rehearsed>().findings.lock());
        let kubelets = cx.run_state::<Rehearsed>().kubelets.tried();
        findings.extend(cx.run_state::<Rehearsed>().kubelets.take_findings());
        let span = Span { from: None, target: self.version.into() };
        let has_findings = !findings.is_empty();
        let has_faults = findings.iter().any(Finding::blocks);
        let report = Report::new(span, findings, &waivers);
        let json = report.json();
        let text = format!("{json:#}\n");
        let (name, bytes) = ("rehearsal.json", text.as_bytes());
        cx.sink().emit(Event::Attachment { step: cx.step, name, bytes });

        if !report.blockers().is_empty() {
            let blockers: Vec<_> =
                report.into_findings().into_iter().filter(Finding::blocks).collect();
            return Err(Failure::new(refusal(&blockers)).with("blocked", true));
        }
        let message = &if has_faults {
            format!("The rehearsal failed, but that is waived.\n{}", report.text(MOST_SHOWN))
        } else if has_findings {
            format!("The rehearsal passed.\n{}", report.text(MOST_SHOWN))
        } else {
            "The rehearsal passed.".to_owned()
        };
        cx.sink().emit(Event::Note { verbosity: 0, host: None, message });
        let session = Session::of(cx)?;
        let findings = report.into_findings();
        let account = session.upgrade().ok().map(|it| account(cx, &it, &kubelets, &findings));
        session.shared.closing.lock().rehearsed = account;
        Ok(Outcome::unchanged().with("report", Value::from_serde(&json).unwrap_or_default()))
    }
}

/// `kubelets` has the hosts of each set-up that was tried.
fn account(
    cx: &Context<'_>,
    upgrade: &Upgrade,
    kubelets: &[BTreeSet<String>],
    all: &[Finding],
) -> Conclusion {
    let (from, to, none) = (upgrade.oldest_version(), upgrade.record.target, Refusals::new());
    let tally = Findings::new(all, &none, &[]).tally();
    let headline = format!("Done: rehearsed the upgrade from {from} to {to}: {tally}.");

    let (left_out, others): (Vec<_>, Vec<_>) =
        all.iter().cloned().partition(|it| it.rule == checks::NOT_REHEARSED.name);
    let mut unchecked: Vec<_> = left_out.iter().map(Finding::case).collect();
    let preflight =
        "what the preflight looks for, such as removed APIs and drains that would block";
    unchecked.push(preflight.to_owned());
    let mut sections = vec![
        Section::new("Rehearsed", vec![tried(&cx.run_state::<Rehearsed>(), kubelets)]),
        Section::new("Not checked", vec![Block::List(unchecked)]),
    ];
    let others = Findings::new(&others, &none, &[]);
    sections.extend(others.warnings().into_iter().chain(others.waived()));

    let next = with_hops(cx.invocation().for_playbook_within_limit("upgrade_cluster"), upgrade);
    let advice = "Nothing was upgraded. This does the upgrade, or with --check shows its plan:";
    let command = Block::Command(next.line(&**cx.sink()));
    sections.push(Section::new("Next", vec![paragraph(advice), command]));
    Conclusion { kind: ConclusionKind::Done, headline, sections }
}

fn tried(rehearsed: &Rehearsed, kubelets: &[BTreeSet<String>]) -> Block {
    let mut lines: Vec<_> = (rehearsed.control_planes.lock().iter())
        .map(|(hop, hosts)| format!("the control plane of {hop}, on {}", abridged(hosts)))
        .collect();
    if !kubelets.is_empty() {
        let hosts = abridged(kubelets.iter().flatten().collect::<BTreeSet<_>>());
        let set_ups = counted(kubelets.len(), "distinct set-up");
        lines.push(format!("each hop's kubelet, with the {set_ups} of {hosts}"));
    }
    if lines.is_empty() { paragraph("Nothing could be tried.") } else { Block::List(lines) }
}

/// The first line stands alone: where, which component, and its own words.
fn refusal(blockers: &[Finding]) -> String {
    let account = |finding: &Finding| {
        if let (None, Some(file)) = (&finding.host, &finding.file) {
            return format!("{}: {file}: {}", finding.message, finding.evidence);
        }
        let host = finding.host.as_ref().unwrap_or(&finding.object);
        format!("on {host}, {}: {}", finding.message, finding.evidence.replace('\n', "\n  "))
    };
    let shown = &blockers[..blockers.len().min(MOST_SHOWN)];
    let accounts: Vec<_> = shown.iter().map(account).collect();
    let mut lines = vec![format!("In the rehearsal {}", accounts.join("\n- "))];
    let more = blockers.len() - shown.len();
    lines.extend((more > 0).then(|| format!("- and {more} more, which rehearsal.json lists")));
    let ids = shown.iter().map(Finding::id).collect::<BTreeSet<_>>();
    let ids = Vec::from_iter(ids).join(", ");
    lines.extend(blockers.first().map(|first| {
        format!("To fix: {}. To go on regardless, name {ids} in `preflight_waive`.", first.fix)
    }));
    lines.join("\n")
}
