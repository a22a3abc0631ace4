use refit_value::source::Position;
use serde::Serialize;

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// A saved manifest that cannot be read.
    Error,
    Blocker,
    Warning,
    Waived,
}

impl Severity {
    pub fn blocker_if(blocks: bool) -> Self {
        if blocks { Self::Blocker } else { Self::Warning }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Blocker => "blocker",
            Self::Warning => "warning",
            Self::Waived => "waived",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    #[serde(rename = "kind")]
    pub severity: Severity,
    pub rule: String,
    pub message: String,
    pub fix: String,
    pub waived_by: Option<String>,
    /// The machine that holds `file`, unless that is the jump host.
    pub host: Option<String>,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// Such as `Deployment shop/web`.
    pub object: String,
    pub evidence: String,
}

impl Finding {
    pub(super) fn new(rule: &str, severity: Severity, message: String, fix: String) -> Self {
        Self {
            severity,
            rule: rule.to_owned(),
            message,
            fix,
            waived_by: None,
            host: None,
            file: None,
            line: None,
            object: String::new(),
            evidence: String::new(),
        }
    }

    pub fn about(self, object: impl Into<String>, evidence: impl Into<String>) -> Self {
        Self { object: object.into(), evidence: evidence.into(), ..self }
    }

    /// What was read from a cluster has no path, and so no place.
    pub(super) fn at(self, position: &Position) -> Self {
        let file = Some(position.path().display().to_string()).filter(|path| !path.is_empty());
        Self { line: file.as_ref().map(|_| position.line), file, ..self }
    }

    pub(super) fn in_file(self, path: impl Into<String>) -> Self {
        Self { file: Some(path.into()), ..self }
    }

    /// The name that waives this finding alone: `removed-api:Ingress/shop/web`.
    pub fn id(&self) -> String {
        format!("{}:{}", self.rule, self.object.replace(' ', "/"))
    }

    /// The place, the object and the evidence.
    pub fn case(&self) -> String {
        let line = self.line.map(|line| line.to_string());
        let place: Vec<_> = [&self.host, &self.file, &line].into_iter().flatten().collect();
        let place = place.iter().map(|part| part.as_str()).collect::<Vec<_>>().join(":");
        let is_named = self.evidence.to_lowercase().starts_with(&self.object.to_lowercase());
        let object =
            if is_named || self.file.as_ref() == Some(&self.object) { "" } else { &self.object };
        let parts = [place.as_str(), object, self.evidence.as_str()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }

    /// Whether the two differ only in their [`Self::case`].
    pub fn is_like(&self, other: &Self) -> bool {
        (self.severity, &self.rule, &self.message, &self.fix, &self.waived_by)
            == (other.severity, &other.rule, &other.message, &other.fix, &other.waived_by)
    }

    pub fn blocks(&self) -> bool {
        self.severity <= Severity::Blocker
    }

    pub fn soften(&mut self) {
        self.severity = self.severity.max(Severity::Warning);
    }

    pub fn waive(&mut self, by: &str) {
        (self.severity, self.waived_by) = (Severity::Waived, Some(by.to_owned()));
    }
}
