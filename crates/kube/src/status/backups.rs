//! The newest of the backups that the control planes hold.

use std::path::Path;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::Machine;
use crate::backup::scheduled::PREFIX;
use crate::backup::{self, Contents};
use crate::program::in_parallel;

#[derive(Debug, Serialize)]
pub struct BackupStatus {
    pub name: String,
    pub taken: DateTime<Utc>,
    pub age_seconds: u64,
    /// A control plane has been started on it.
    pub is_proved: bool,
    /// What a whole backup would have besides, such as a control plane that was down.
    pub lacks: Vec<String>,
}

/// Whether `backup_cluster` made the folder.
pub fn is_scheduled(folder: &str) -> bool {
    name_of(folder).starts_with(PREFIX)
}

fn name_of(folder: &str) -> String {
    Path::new(folder).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The newest that a restore could take, and the name of a later one that failed its proof.
pub fn newest(control_planes: &[&Machine]) -> (Option<BackupStatus>, Option<String>) {
    let read = |machine: &&Machine| -> Vec<(String, Contents)> {
        let folders = backup::on_node(machine).unwrap_or_default().into_iter();
        folders.filter_map(|it| Some((name_of(&it), Contents::on(machine, &it)?))).collect()
    };
    let mut all: Vec<_> = in_parallel(control_planes, read).into_iter().flatten().collect();
    all.retain(|(_, contents)| contents.covers_etcd());
    all.sort_by_key(|(name, contents)| (contents.taken, name.clone()));
    let failed = all.last().filter(|(_, it)| !it.is_usable()).map(|(name, _)| name.clone());
    let newest = all.into_iter().rfind(|(_, it)| it.is_usable()).map(|(name, it)| BackupStatus {
        name,
        taken: it.taken,
        age_seconds: (Utc::now() - it.taken).to_std().unwrap_or_default().as_secs(),
        is_proved: it.is_proved(),
        lacks: it.scheduled.map(|record| record.lacks).unwrap_or_default(),
    });
    (newest, failed)
}
