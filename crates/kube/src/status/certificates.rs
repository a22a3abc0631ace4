//! When a cluster's certificates end.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Status;
use crate::certificate::review::{is_for_the_api, obstacle};
use crate::certificate::{Installed, Kind, installed_on};
use crate::{KubeError, Machine};

#[derive(Debug, Serialize)]
pub struct CertificateStatus {
    pub name: String,
    pub path: String,
    pub kind: CertificateKind,
    /// Nothing if the file cannot be read.
    pub ends: Option<DateTime<Utc>>,
    /// Whether anything that runs stops when it expires.
    #[serde(skip)]
    pub is_used: bool,
    /// Whether the host's API server gives no answer once it has expired.
    #[serde(skip)]
    pub is_for_the_api: bool,
    /// By `renew_certificates`.
    #[serde(skip)]
    pub is_renewable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CertificateKind {
    Authority,
    Leaf,
    /// The kubelet rotates it by itself, for as long as it is valid.
    Kubelet,
}

pub fn on(machine: &Machine) -> Result<Vec<CertificateStatus>, KubeError> {
    let all = installed_on(machine)?;
    let status = |it: &Installed| {
        Ok(CertificateStatus {
            is_used: it.is_used,
            is_for_the_api: is_for_the_api(it),
            is_renewable: obstacle(machine, it, &all, || true)?.is_none(),
            ends: it.end(),
            kind: match it.kind {
                Kind::Authority => CertificateKind::Authority,
                Kind::Leaf { .. } => CertificateKind::Leaf,
                Kind::Kubelet => CertificateKind::Kubelet,
            },
            name: it.name.clone(),
            path: it.path.clone(),
        })
    };
    all.iter().map(status).collect()
}

impl Status {
    /// Each with its host.
    pub fn certificates(&self) -> impl Iterator<Item = (&str, &CertificateStatus)> {
        self.nodes.iter().flat_map(|node| node.certificates.iter().map(|it| (&*node.host, it)))
    }

    pub fn first_certificate_end(&self) -> Option<DateTime<Utc>> {
        self.certificates().filter_map(|(_, it)| it.ends).min()
    }
}
