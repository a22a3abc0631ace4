//! The minor versions that an upgrade goes through.

use std::fmt;
use std::str::FromStr;

use crate::Version;

/// The 33 of Kubernetes 1.33.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Minor(pub u32);

#[derive(Clone, Debug, thiserror::Error)]
#[error("`{0}` is not a Kubernetes version, such as 1.33 or 1.33.4")]
pub struct MinorError(String);

impl From<Version> for Minor {
    fn from(version: Version) -> Self {
        Self(version.minor)
    }
}

impl FromStr for Minor {
    type Err = MinorError;

    fn from_str(text: &str) -> Result<Self, MinorError> {
        (Version::reported(text).or_else(|| format!("{}.0", text.trim()).parse().ok()))
            .filter(|version| version.major == 1)
            .map(Self::from)
            .ok_or_else(|| MinorError(text.to_owned()))
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// What the oldest API server runs. Saved manifests do not tell.
    pub from: Option<Minor>,
    pub target: Minor,
}

impl Span {
    /// Whether the cluster is at that version already, so that the upgrade makes nothing worse.
    pub fn has_passed(self, version: Minor) -> bool {
        self.from.is_some_and(|from| from >= version)
    }

    /// With an unknown start, only the target itself is crossed for certain.
    pub fn crosses(self, version: Minor) -> bool {
        self.from.map_or(version == self.target, |from| from < version && version <= self.target)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.from.filter(|from| *from != self.target) {
            Some(from) => write!(f, "{from} to {}", self.target),
            None => write!(f, "{}", self.target),
        }
    }
}
