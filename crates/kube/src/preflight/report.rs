//! The one report, for people and as JSON, and the names that waive its findings.

use glob::Pattern;
use refit_value::source::{Diagnostic, did_you_mean};
use serde_json::{Value, json};

use super::{Finding, Rules, Severity, Span, checks};

/// Each is a rule's name, or a finding's id in which `*` stands for any text.
pub struct Waivers(Vec<Pattern>);

impl Waivers {
    pub fn new(written: &[String], rules: &Rules) -> Result<Self, Diagnostic> {
        let mut names: Vec<&str> = rules.names().collect();
        names.extend(checks::NAMES);
        let read = |waiver: &String| {
            let waiver = waiver.trim().replace(' ', "/");
            let name = waiver.split(':').next().unwrap_or_default();
            if !names.contains(&name) {
                let hint = did_you_mean(name, &names).map(|hint| format!("; {hint}"));
                let hint = hint.unwrap_or_default();
                return Err(format!("cannot waive `{name}`: no rule has that name{hint}"));
            }
            Pattern::new(&waiver).map_err(|error| format!("cannot waive `{waiver}`: {}", error.msg))
        };
        written.iter().map(read).collect::<Result<_, _>>().map(Self).map_err(Diagnostic::invalid)
    }

    fn covering(&self, finding: &Finding) -> Option<&str> {
        let id = finding.id();
        let covers = |waiver: &&Pattern| waiver.as_str() == finding.rule || waiver.matches(&id);
        self.0.iter().find(covers).map(Pattern::as_str)
    }
}

pub struct Report {
    span: Span,
    findings: Vec<Finding>,
}

impl Report {
    pub fn new(span: Span, mut findings: Vec<Finding>, waivers: &Waivers) -> Self {
        for finding in &mut findings {
            if let Some(waiver) = waivers.covering(finding) {
                finding.waive(waiver);
            }
        }
        findings.sort();
        findings.dedup();
        Self { span, findings }
    }

    /// The worst come first.
    pub fn into_findings(self) -> Vec<Finding> {
        self.findings
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// The ids of the blockers, each once.
    pub fn blockers(&self) -> Vec<String> {
        let blockers = self.findings.iter().filter(|finding| finding.blocks());
        let mut ids: Vec<_> = blockers.map(Finding::id).collect();
        ids.sort();
        ids.dedup();
        ids
    }

    pub fn json(&self) -> Value {
        let with_id = |finding: &Finding| {
            let mut fields = json!(finding);
            fields["id"] = finding.id().into();
            fields
        };
        json!({
            "from": self.span.from.map(|from| from.to_string()),
            "target": self.span.target.to_string(),
            "blockers": self.count(Severity::Blocker),
            "warnings": self.count(Severity::Warning),
            "findings": self.findings.iter().map(with_id).collect::<Vec<_>>(),
        })
    }

    /// Findings that say the same stand together. Of those that do not block, `most` are listed.
    pub fn text(&self, most: usize) -> String {
        let case = |it: &Finding| format!("  - {}", it.case().replace('\n', "\n    "));
        let mut lines = Vec::new();
        for group in self.findings.chunk_by(Finding::is_like) {
            let first = &group[0];
            let shown = if first.blocks() { group.len() } else { group.len().min(most) };
            lines.push(heading(first));
            lines.extend(group[..shown].iter().map(case));
            if shown < group.len() {
                lines.push(format!("  - and {} more, which the JSON lists", group.len() - shown));
            }
            lines.push(format!("  fix: {}\n", first.fix));
        }
        lines.push(self.summary());
        lines.join("\n")
    }

    fn summary(&self) -> String {
        let counts = [Severity::Error, Severity::Blocker, Severity::Warning, Severity::Waived]
            .into_iter()
            .filter_map(|severity| match (severity, self.count(severity)) {
                (Severity::Error | Severity::Waived, 0) => None,
                (Severity::Waived, count) | (_, count @ 1) => {
                    Some(format!("{count} {}", severity.word()))
                }
                (_, count) => Some(format!("{count} {}s", severity.word())),
            });
        format!("Kubernetes {}: {}", self.span, counts.collect::<Vec<_>>().join(", "))
    }
}

fn heading(finding: &Finding) -> String {
    let by = finding.waived_by.as_ref().map(|by| format!(" (by {by})")).unwrap_or_default();
    format!("{} {}{by}: {}", finding.severity.word(), finding.rule, finding.message)
}
