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
        let alike = |a: &Finding, b: &Finding| heading(a) == heading(b) && a.fix == b.fix;
        let mut lines = Vec::new();
        for group in self.findings.chunk_by(alike) {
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

fn case(finding: &Finding) -> String {
    let line = finding.line.map(|line| line.to_string());
    let place: Vec<_> = [&finding.host, &finding.file, &line].into_iter().flatten().collect();
    let place = place.iter().map(|part| part.as_str()).collect::<Vec<_>>().join(":");
    let is_named = finding.evidence.to_lowercase().starts_with(&finding.object.to_lowercase());
    let object = if is_named || finding.file.as_ref() == Some(&finding.object) {
        ""
    } else {
        &finding.object
    };
    let parts = [place.as_str(), object, finding.evidence.as_str()]
        .into_iter()
        .filter(|part| !part.is_empty());
    format!("  - {}", parts.collect::<Vec<_>>().join(": ").replace('\n', "\n    "))
}
