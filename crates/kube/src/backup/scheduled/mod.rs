//! The backups that `backup_cluster` takes, whose names begin with [`PREFIX`].
//!
//! A [`Draft`] lies under a name that no listing shows, until it has its [`Proof`]. Each [`Shelf`]
//! then gives it its name, and may drop those that [`retention`] no longer keeps.

mod draft;
mod proof;
pub mod retention;
mod shelf;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
pub use draft::Draft;
pub use proof::Prover;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
pub use shelf::Shelf;

use super::Contents;
use crate::{KubeError, Machine, certificate};

pub const PREFIX: &str = "scheduled-";

/// What each copy's `backup.json` says of the backup as a whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// That of the namespace kube-system, unless the API server was down.
    pub cluster_uid: Option<String>,
    /// What a whole backup would have besides, such as a control plane that was down.
    pub lacks: Vec<String>,
    pub proof: Proof,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Proof {
    /// A control plane ran on the jump host's copy, and listed all that it holds.
    Proved {
        host: String,
        time: DateTime<Utc>,
        objects: u64,
        /// The SHA-256 of the files that were started.
        files: BTreeMap<String, String>,
        not_checked: Vec<String>,
    },
    Failed {
        why: String,
    },
    /// Nothing is known against it.
    Unproved {
        why: String,
    },
}

impl Proof {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Proved { .. } => "proved",
            Self::Failed { .. } => "failed its proof",
            Self::Unproved { .. } => "not proved",
        }
    }
}

impl Contents {
    /// Whether a restore could take it, for all that is known.
    pub fn is_usable(&self) -> bool {
        self.covers_etcd() && !matches!(self.proof(), Some(Proof::Failed { .. }))
    }

    pub fn is_proved(&self) -> bool {
        matches!(self.proof(), Some(Proof::Proved { .. }))
    }

    pub fn is_whole(&self) -> bool {
        self.scheduled.as_ref().is_none_or(|record| record.lacks.is_empty())
    }

    fn proof(&self) -> Option<&Proof> {
        self.scheduled.as_ref().map(|record| &record.proof)
    }
}

/// The cluster that backups are of. Several may share the jump host's folder and their hosts' names.
pub struct Owner {
    /// How its backups' names begin.
    stem: String,
    pub uid: Option<String>,
    nodes: Vec<String>,
}

impl Owner {
    /// The name comes from the authority, which can be read with the API server down. Clusters can
    /// be given the same one, so their records must agree too.
    pub fn of(
        control_plane: &Machine,
        uid: Option<String>,
        nodes: Vec<String>,
    ) -> Result<Self, KubeError> {
        let installed = certificate::installed_on(control_plane)?;
        let authority = installed.into_iter().find(|it| it.name == "ca" && !it.der.is_empty());
        let authority = authority.map(|it| it.der).ok_or_else(|| {
            let what = format!("ca.crt on {}", control_plane.name);
            KubeError::unreadable(what, "it is missing, or no certificate")
        })?;
        let stem = format!("{PREFIX}{}-", hex::encode(&Sha256::digest(authority)[..4]));
        Ok(Self { stem, uid, nodes })
    }

    pub fn name_at(&self, time: DateTime<Utc>) -> String {
        format!("{}{}", self.stem, time.format(TIME))
    }

    /// Not so for one that somebody has renamed or copied, to keep it.
    fn has_named(&self, name: &str) -> bool {
        let time = name.strip_prefix(&self.stem);
        time.is_some_and(|time| chrono::NaiveDateTime::parse_from_str(time, TIME).is_ok())
    }

    fn has_taken(&self, copy: &Contents) -> bool {
        match (&self.uid, copy.scheduled.as_ref().map(|record| &record.cluster_uid)) {
            (_, None) => false,
            (Some(own), Some(Some(recorded))) => own == recorded,
            _ => self.nodes.contains(&copy.node),
        }
    }
}

const TIME: &str = "%Y%m%dT%H%M%SZ";
