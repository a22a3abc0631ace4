//! `requirements.lock`: the exact packages that the requirements resolved to.

use std::path::Path;

use refit_config::AtomicFile;
use refit_value::source::{Diagnostic, Source};
use serde::{Deserialize, Serialize};

use super::requirement::Via;
use super::{Kind, Requirement, Result, cannot};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub(super) requirements: Vec<String>,
    pub packages: Vec<Locked>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locked {
    pub kind: Kind,
    pub name: String,
    pub(super) via: Via,
    /// For Galaxy, the address of the archive.
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Of the installed files.
    pub(super) sha256: String,
}

impl Locked {
    /// The name and the checksum become parts of paths, so they must not lead out of a folder.
    pub(super) fn check(&self) -> Result<()> {
        let is_word = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "_-+@ ".contains(c))
        };
        let Self { kind, name, sha256, .. } = self;
        let has_both_parts = *kind == Kind::Role || name.split('.').count() == 2;
        if !has_both_parts || !name.split('.').all(is_word) {
            return Err(Diagnostic::invalid(format!("`{name}` cannot be the name of a {kind}")));
        }
        if sha256.len() != 64 || hex::decode(sha256).is_err() {
            return Err(Diagnostic::invalid(format!("the checksum of {name} is no SHA-256")));
        }
        Ok(())
    }
}

impl Lock {
    /// Reads a lock, which must have been made from these requirements.
    pub fn read(path: &Path, requirements: &[Requirement]) -> Result<Self> {
        let advise = |error: Diagnostic| error.help("install without --locked, to write it anew");
        let source = Source::read(path).map_err(advise)?;
        let lock: Self = serde_json::from_str(source.text())
            .map_err(|error| advise(cannot("read", path)(error.into())))?;
        lock.packages.iter().try_for_each(Locked::check)?;
        let wanted: Vec<_> = requirements.iter().map(Requirement::to_string).collect();
        let added = wanted.iter().find(|it| !lock.requirements.contains(it));
        let dropped = lock.requirements.iter().find(|it| !wanted.contains(it));
        let difference = match (added, dropped) {
            (Some(added), _) => format!("it lacks the {added}"),
            (_, Some(dropped)) => format!("the {dropped} is no longer required"),
            _ => return Ok(lock),
        };
        Err(advise(Diagnostic::invalid(format!("{} is out of date: {difference}", path.display()))))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || {
            let text = serde_json::to_string_pretty(self)? + "\n";
            AtomicFile::with_content(path, 0o666, text.as_bytes())?.commit()
        };
        write().map_err(cannot("write", path))
    }
}
