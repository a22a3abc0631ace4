//! One place that keeps a cluster's scheduled backups: a control plane, or the jump host.

use std::fs;
use std::path::Path;

use super::Owner;
use crate::backup::stored::subfolders;
use crate::backup::{Contents, NODE_FOLDER, Shelves, Stored};
use crate::{KubeError, Machine};

/// Ends the name of a draft, and of a backup that is being removed.
pub(super) const PARTIAL: &str = ".partial";
const REMOVED: &str = ".removed";

#[derive(Clone, Copy)]
pub struct Shelf<'a> {
    pub shelves: Shelves<'a>,
    /// Unless it is the jump host.
    pub machine: Option<&'a Machine>,
    pub owner: &'a Owner,
}

/// A backup on one shelf. The jump host has a copy for each control plane.
pub struct Kept {
    pub name: String,
    pub contents: Contents,
    copies: Vec<Stored>,
}

impl Shelf<'_> {
    pub fn place(&self) -> &str {
        self.machine.map_or("the jump host", |machine| &machine.name)
    }

    /// The owner's backups that can be read, the newest first.
    pub fn backups(self) -> Result<Vec<Kept>, KubeError> {
        let machines = Vec::from_iter(self.machine);
        let here = Shelves { machines: &machines, ..self.shelves };
        let mut names = self.names()?;
        names.retain(|name| self.owner.has_named(name));
        names.sort();
        let kept = |name: String| {
            let (mut copies, _) = here.copies(&name);
            copies.retain(|copy| copy.machine.is_some() == self.machine.is_some());
            let contents = copies.first()?.contents.clone();
            let is_own = copies.iter().any(|copy| self.owner.has_taken(&copy.contents));
            is_own.then_some(Kept { name, contents, copies })
        };
        Ok(names.into_iter().rev().filter_map(kept).collect())
    }

    pub fn is_intact(self, backup: &Kept) -> bool {
        backup.copies.iter().all(|copy| self.shelves.verify(copy).is_ok())
    }

    /// It loses its name first, so that a kill leaves no part of it in a listing.
    pub fn remove(self, name: &str) -> Result<(), KubeError> {
        let doomed = format!("{name}{REMOVED}{PARTIAL}");
        self.rename(name, &doomed)?;
        self.delete(&doomed)
    }

    /// What interrupted runs have left.
    pub fn leftovers(self) -> Result<Vec<String>, KubeError> {
        let mut names = self.names()?;
        names.retain(|name| {
            let stem = name.strip_suffix(PARTIAL);
            stem.is_some_and(|stem| self.owner.has_named(stem.trim_end_matches(REMOVED)))
        });
        Ok(names)
    }

    /// A draft that has its name elsewhere gets it here too. Anything else is removed.
    pub fn settle(self, leftover: &str) -> Result<(), KubeError> {
        let name = leftover.trim_end_matches(PARTIAL);
        if let Some(machine) = self.machine {
            let contents = Contents::on(machine, &format!("{NODE_FOLDER}/{leftover}"));
            let has_record = contents.is_some_and(|contents| contents.scheduled.is_some());
            if has_record && !self.has(name)? && self.shelves.names().contains(name) {
                return self.rename(leftover, name);
            }
        }
        self.delete(leftover)
    }

    pub fn has(self, name: &str) -> Result<bool, KubeError> {
        Ok(self.names()?.iter().any(|found| found == name))
    }

    fn names(self) -> Result<Vec<String>, KubeError> {
        let name = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
        let Some(machine) = self.machine else {
            return Ok(subfolders(self.shelves.folder).filter_map(|it| name(&it)).collect());
        };
        let found = machine.host.glob(&format!("{NODE_FOLDER}/*"))?;
        Ok(found.iter().filter_map(|path| name(Path::new(path))).collect())
    }

    pub(super) fn rename(self, from: &str, to: &str) -> Result<(), KubeError> {
        if let Some(machine) = self.machine {
            let [from, to] = [from, to].map(|name| format!("{NODE_FOLDER}/{name}"));
            return Ok(machine.host.rename(&from, &to)?);
        }
        let [path, to] = [from, to].map(|name| self.shelves.folder.join(name));
        fs::rename(&path, to).map_err(|source| KubeError::Local { path, source })
    }

    pub(super) fn delete(self, name: &str) -> Result<(), KubeError> {
        if let Some(machine) = self.machine {
            return Ok(machine.host.remove(&format!("{NODE_FOLDER}/{name}"), true)?);
        }
        let path = self.shelves.folder.join(name);
        if !path.exists() {
            return Ok(());
        }
        fs::remove_dir_all(&path).map_err(|source| KubeError::Local { path, source })
    }
}
