//! When a cluster's certificates end.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Status;
use crate::certificate::{Kind, installed_on};
use crate::{KubeError, Machine};

#[derive(Debug, Serialize)]
pub struct CertificateStatus {
    pub name: String,
    pub path: String,
    pub kind: CertificateKind,
    /// Nothing if the file cannot be read.
    pub ends: Option<DateTime<Utc>>,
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
    let status = installed_on(machine)?.into_iter().map(|it| CertificateStatus {
        ends: it.end(),
        kind: match it.kind {
            Kind::Authority => CertificateKind::Authority,
            Kind::Leaf { .. } => CertificateKind::Leaf,
            Kind::Kubelet => CertificateKind::Kubelet,
        },
        name: it.name,
        path: it.path,
    });
    Ok(status.collect())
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
