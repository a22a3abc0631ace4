//! Taking the control planes back to a backup, over SSH alone.
//!
//! A [`Plan`] gives each machine its [`Part`]. etcd's new data is built beside the old while the
//! cluster still runs, so that only renames are left for the time that it is stopped. There is no
//! cluster to keep the record in, so each machine notes its own progress.

mod certificates;
mod choice;
mod data;
mod external;
mod hosts;
mod inspection;
mod member;
mod membership;
mod plan;
mod progress;
pub mod revival;
mod sources;
mod statement;
mod steps;
mod tool;

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use data::DataFolder;
pub use plan::Request;
use serde::{Deserialize, Serialize};
pub use steps::Work;
pub use tool::Tool;

use super::Version;
use super::backup::Stored;

/// The names of the binaries to install, by version.
pub type Binaries = BTreeMap<Version, BTreeSet<String>>;

pub struct Plan {
    pub attempt: Attempt,
    /// The copy whose snapshot every member gets.
    pub snapshot: Stored,
    /// Of the oldest API server that comes back.
    pub version: Version,
    pub is_resumed: bool,
    /// By the user's name for each machine.
    pub parts: BTreeMap<String, Part>,
    pub warnings: Vec<String>,
}

/// One restore, however many runs it takes. etcd's members must agree on all of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub backup: String,
    /// The snapshot's SHA-256.
    pub snapshot: String,
    /// As etcd's `--initial-cluster`.
    pub members: String,
    pub started: DateTime<Utc>,
    /// Makes etcd's cluster id new. The note of an older refit has none.
    #[serde(default)]
    pub nonce: Option<String>,
}

impl Attempt {
    /// A token is masked wherever a piece of it shows, so it must not be made of the time, which
    /// folders and backups are named by. A restore that was begun with such a token has to keep it.
    fn cluster_token(&self) -> String {
        format!("refit-{}", self.nonce.clone().unwrap_or_else(|| self.stamp()))
    }

    fn stamp(&self) -> String {
        self.started.format("%Y%m%dT%H%M%SZ").to_string()
    }
}

/// What one machine is to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub attempt: Attempt,
    /// Tells this run from another that works on the same attempt.
    pub run: String,
    pub node: String,
    pub binaries: Binaries,
    pub control_plane: Option<ControlPlane>,
    pub external: Option<External>,
    /// It is no Node.
    #[serde(default)]
    pub is_etcd_only: bool,
}

impl Part {
    /// The machine's etcd member, stacked or external, and the copy that has its snapshot.
    pub fn etcd(&self) -> Option<(&EtcdMember, &Stored)> {
        let stacked =
            self.control_plane.as_ref().and_then(|own| Some((own.etcd.as_ref()?, &own.snapshot)));
        stacked.or(self.external.as_ref().map(|own| (&own.etcd, &own.snapshot)))
    }

    /// What the restore's own folders lie beside. A mere worker has none.
    fn folder(&self) -> Option<DataFolder> {
        let data = self.etcd().map(|(etcd, _)| etcd.data.clone());
        data.or_else(|| self.control_plane.as_ref().map(|_| DataFolder::without_etcd()))
    }

    /// Where the machine keeps all that the restore replaces.
    pub fn aside(&self) -> Option<String> {
        Some(self.folder()?.aside(&self.attempt))
    }
}

/// A member of an external etcd.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct External {
    pub etcd: EtcdMember,
    pub snapshot: Stored,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ControlPlane {
    pub version: Version,
    /// Of its static pods.
    pub images: Vec<String>,
    /// Unless etcd is external.
    pub etcd: Option<EtcdMember>,
    pub snapshot: Stored,
    pub files: Stored,
    /// The paths that the backup's files lie in.
    pub roots: Vec<String>,
    /// The files that the node keeps, because the backup's have expired or are not kubeadm's.
    pub kept: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EtcdMember {
    pub name: String,
    pub peer_urls: String,
    /// Of a static pod.
    pub image: String,
    pub data: DataFolder,
    /// The systemd unit of an external member.
    pub unit: Option<String>,
    /// The account that the unit names.
    pub account: Option<String>,
}

impl EtcdMember {
    /// Its entries in etcd's `--initial-cluster`.
    fn peers(&self) -> impl Iterator<Item = String> {
        self.peer_urls.split(',').map(|url| format!("{}={url}", self.name))
    }
}
