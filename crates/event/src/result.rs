use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Changed,
    Skipped,
    Failed,
    TimedOut,
    Unreachable,
}

impl Status {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut)
    }

    pub fn went_wrong(self) -> bool {
        self.is_failure() || self == Self::Unreachable
    }
}

/// A host's line in the recap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub ok: u64,
    pub changed: u64,
    pub unreachable: u64,
    pub failed: u64,
    pub skipped: u64,
    pub rescued: u64,
    pub ignored: u64,
}

/// A change as `--diff` shows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    /// What changes; usually a path.
    pub subject: String,
    pub before: String,
    pub after: String,
    /// Text that a Python module has laid out itself.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prepared: String,
}

impl Diff {
    /// As a result has it.
    pub fn value(&self) -> refit_value::Map {
        refit_value::map! {
            "before_header" => &self.subject,
            "after_header" => &self.subject,
            "before" => &self.before,
            "after" => &self.after,
        }
    }
}
