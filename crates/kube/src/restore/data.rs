//! etcd's data folder, and the two that a restore puts beside it.

use refit_host::Attributes;
use serde::{Deserialize, Serialize};

use super::Attempt;
use crate::program::output;
use crate::{KubeError, Machine};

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

    /// For the files of a control plane that runs no member. The folder itself is never made.
    pub fn without_etcd() -> Self {
        let path = "/var/lib/control-plane".to_owned();
        Self { prefix: format!("{path}."), path }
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
    pub fn swap(
        &self,
        machine: &Machine,
        attempt: &Attempt,
        account: Option<&str>,
    ) -> Result<(), KubeError> {
        let host = &*machine.host;
        let new = format!("{}/data/member", self.staging(attempt));
        let current = format!("{}/member", self.path);
        if host.stat(&new)?.is_none() {
            return Ok(());
        }
        // etcd may run as an account of its own, and be confined to files with the folder's label.
        let owner = account.map(|name| host.account(name)).transpose()?.flatten();
        let (uid, gid) = owner.map(|owner| (owner.uid, owner.gid)).unzip();
        host.make_directory(&self.path, Attributes { uid, gid, ..Attributes::with_mode(0o700) })?;
        let reference = format!("--reference={}", self.path);
        output(host, &["chown", "-R", &reference, &new])?;
        if self.has_label(machine)? {
            output(host, &["chcon", "-R", &reference, &new])?;
        }
        if host.lstat(&current)?.is_some() {
            host.rename(&current, &format!("{}/member", self.aside(attempt)))?;
        }
        Ok(host.rename(&new, &current)?)
    }

    /// One of SELinux.
    fn has_label(&self, machine: &Machine) -> Result<bool, KubeError> {
        match output(&*machine.host, &["stat", "--format=%C", &self.path]) {
            Err(KubeError::Command { .. }) => Ok(false),
            label => Ok(label?.contains(':')),
        }
    }
}
