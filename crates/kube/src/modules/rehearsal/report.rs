use std::path::PathBuf;

use refit_event::Event;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::Value;

use super::Rehearsed;
use crate::Version;
use crate::preflight::{Finding, Report, Rules, Span, Waivers};

const MOST_SHOWN: usize = 20;

/// Shows what the rehearsals have found, and fails on a blocker. Returns the `report`.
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
        findings.extend(cx.run_state::<Rehearsed>().kubelets.take_findings());
        let span = Span { from: None, target: self.version.into() };
        let has_findings = !findings.is_empty();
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
        let message = &if has_findings {
            format!("The rehearsal passed.\n{}", report.text(MOST_SHOWN))
        } else {
            "The rehearsal passed.".to_owned()
        };
        cx.sink().emit(Event::Note { verbosity: 0, host: None, message });
        Ok(Outcome::unchanged().with("report", Value::from_serde(&json).unwrap_or_default()))
    }
}

/// The first line stands alone: where, which component, and its own words.
fn refusal(blockers: &[Finding]) -> String {
    let account = |finding: &Finding| {
        let host = finding.host.as_ref().unwrap_or(&finding.object);
        format!("on {host}, {}: {}", finding.message, finding.evidence.replace('\n', "\n  "))
    };
    let shown = &blockers[..blockers.len().min(MOST_SHOWN)];
    let accounts: Vec<_> = shown.iter().map(account).collect();
    let mut lines = vec![format!("In the rehearsal {}", accounts.join("\n- "))];
    let more = blockers.len() - shown.len();
    lines.extend((more > 0).then(|| format!("- and {more} more, which rehearsal.json lists")));
    lines.extend(blockers.first().map(|first| {
        format!(
            "To fix: {}. To go on regardless, name {} in `preflight_waive`.",
            first.fix,
            first.id()
        )
    }));
    lines.join("\n")
}
