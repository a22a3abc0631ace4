//! etcd's data folder, and the two that a restore puts beside it.

use serde::{Deserialize, Serialize};

use super::Attempt;
use crate::kube::backup::mode;
use crate::kube::program::output;
use crate::kube::{KubeError, Machine};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DataFolder {
    pub path: String,
    /// How the others' paths begin. A rename cannot leave a file system, so they lie inside a data
    /// folder that has one of its own.
    prefix: String,
}

impl DataFolder {
    pub fn find(machine: &Machine, path: &str) -> Result<Self, KubeError> {
        let path = machine.host.real_path(path)?;
        let prefix = match output(&*machine.host, &["mountpoint", "-q", &path]) {
            Ok(_) => format!("{path}/"),
            Err(KubeError::Command { .. }) => format!("{path}."),
            Err(error) => return Err(error),
        };
        Ok(Self { path, prefix })
    }

    /// Where the new data is built.
    pub fn staging(&self, attempt: &Attempt) -> String {
        format!("{}restoring-{}", self.prefix, attempt.stamp())
    }

    /// Where all that the restore replaces is kept.
    pub fn aside(&self, attempt: &Attempt) -> String {
        format!("{}before-restore-{}", self.prefix, attempt.stamp())
    }

    /// Of every attempt. They hold nothing that is not in a backup.
    pub fn remove_stagings(&self, machine: &Machine) -> Result<(), KubeError> {
        let pattern = format!("{}restoring-*", glob::Pattern::escape(&self.prefix));
        let stagings = machine.host.glob(&pattern)?;
        Ok(stagings.iter().try_for_each(|folder| machine.host.remove(folder, true))?)
    }

    /// Moves the old data aside and the new into its place, or does what is left of that.
    pub fn swap(&self, machine: &Machine, attempt: &Attempt) -> Result<(), KubeError> {
        let host = &*machine.host;
        let new = format!("{}/data/member", self.staging(attempt));
        let current = format!("{}/member", self.path);
        if host.stat(&new)?.is_none() {
            return Ok(());
        }
        host.make_directory(&self.path, mode(0o700))?;
        // etcd may run as an account of its own.
        output(host, &["chown", "-R", &format!("--reference={}", self.path), &new])?;
        if host.lstat(&current)?.is_some() {
            host.rename(&current, &format!("{}/member", self.aside(attempt)))?;
        }
        Ok(host.rename(&new, &current)?)
    }
}
