//! Which of a machine's certificates are due, and which of those refit can renew.

use chrono::{DateTime, TimeDelta, Utc};

use super::installed::{KUBELET_KUBECONFIG, folder_on};
use super::{Installed, Kind, installed_on, is_issued_by, kubelet, not_before};
use crate::{KubeError, Machine, etcd};

/// With any of these expired, kubectl gets no answer from the machine's API server.
const FOR_THE_API: [&str; 7] = [
    "ca",
    "admin.conf",
    "apiserver",
    "apiserver-etcd-client",
    "etcd-ca",
    "etcd-server",
    "etcd-peer",
];

#[derive(Default)]
pub struct Review {
    /// Those of kubeadm's that are due, and that it can renew on this machine.
    pub due: Vec<Installed>,
    /// The kubelet's, if it is due.
    pub kubelet: Option<Installed>,
    /// Those that are due or unreadable, and why refit cannot renew each.
    pub left_alone: Vec<(Installed, String)>,
}

impl Review {
    /// `can_sign` tells whether any control plane can issue a kubelet's certificate.
    pub fn of(
        machine: &Machine,
        within: TimeDelta,
        can_sign: impl Fn() -> bool,
    ) -> Result<Self, KubeError> {
        let (all, mut review) = (installed_on(machine)?, Self::default());
        for one in all.iter().filter(|one| is_due(one, within)).cloned() {
            match obstacle(machine, &one, &all, &can_sign)? {
                Some(reason) => review.left_alone.push((one, reason)),
                None if one.kind == Kind::Kubelet => review.kubelet = Some(one),
                None => review.due.push(one),
            }
        }
        Ok(review)
    }

    /// Those that refit can renew, and without which the node does not work.
    pub fn expired(&self) -> impl Iterator<Item = &Installed> {
        self.due.iter().chain(&self.kubelet).filter(|one| one.has_expired() && one.is_used)
    }

    /// A sentence for each that is left alone.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.left_alone.iter().map(|(one, reason)| left_alone(&one.path, one.end(), reason))
    }

    /// The same, for those that have expired and keep the API down.
    pub fn beyond_rescue(&self) -> impl Iterator<Item = String> {
        let all = self.left_alone.iter().zip(self.warnings());
        all.filter(|((one, _), _)| one.has_expired() && is_for_the_api(one))
            .map(|(_, sentence)| sentence)
    }
}

pub fn is_for_the_api(one: &Installed) -> bool {
    FOR_THE_API.contains(&one.name.as_str())
}

pub fn left_alone(what: &str, end: Option<DateTime<Utc>>, reason: &str) -> String {
    format!("{what} {}, and is left alone: {reason}", ending(end))
}

/// Such as `ends on 2027-03-01 10:00 UTC`.
pub fn ending(end: Option<DateTime<Utc>>) -> String {
    let Some(end) = end else { return "cannot be read".to_owned() };
    let verb = if end <= Utc::now() { "expired" } else { "ends" };
    format!("{verb} on {}", end.format("%F %R UTC"))
}

/// A kubelet rotates its certificate before nine tenths of its life are over, however short that is.
fn is_due(one: &Installed, within: TimeDelta) -> bool {
    let (Some(end), Some(start)) = (one.end(), not_before(&one.der)) else { return true };
    let left = end - Utc::now();
    let is_rotated = one.kind == Kind::Kubelet && one.path != KUBELET_KUBECONFIG;
    left <= within && (!is_rotated || left <= ((end - start) / 10).max(TimeDelta::zero()))
}

/// Why refit cannot renew one of `all` that the machine has.
pub fn obstacle(
    machine: &Machine,
    one: &Installed,
    all: &[Installed],
    can_sign: impl Fn() -> bool,
) -> Result<Option<String>, KubeError> {
    Ok(match one.kind {
        _ if one.end().is_none() => Some("repair or replace the file".to_owned()),
        Kind::Authority => Some("it is an authority, which refit does not rotate".into()),
        Kind::Leaf { authority } => obstacle_to_kubeadm(machine, one, authority, all)?,
        Kind::Kubelet if !kubelet::is_in_usual_place(one) => {
            Some("it is not the one that a kubelet rotates".to_owned())
        }
        Kind::Kubelet => (!can_sign()).then(|| {
            "no control plane has the key of its authority, or that has expired".to_owned()
        }),
    })
}

/// Why kubeadm cannot renew it, or must not.
fn obstacle_to_kubeadm(
    machine: &Machine,
    leaf: &Installed,
    authority: &str,
    all: &[Installed],
) -> Result<Option<String>, KubeError> {
    let stem = format!("{}/{authority}", folder_on(machine)?);
    let signer = all.iter().find(|one| one.path == format!("{stem}.crt"));
    let has_key = machine.host.stat(&format!("{stem}.key"))?.is_some();
    let is_outside_kubeconfig = leaf.name.contains('.') && !leaf.path.ends_with(&leaf.name);
    Ok(match signer {
        _ if authority == "etcd/ca" && etcd::is_external(machine)? => {
            Some("it belongs to an external etcd".to_owned())
        }
        _ if leaf.is_elsewhere => Some("it is not the file that kubeadm renews".to_owned()),
        Some(signer) if has_key && signer.has_expired() => {
            Some(format!("its authority {stem}.crt has expired"))
        }
        Some(signer) if has_key && !is_issued_by(&leaf.der, &signer.der) => {
            Some(format!("an external CA issued it, and not {stem}.crt"))
        }
        Some(_) if has_key => is_outside_kubeconfig
            .then(|| format!("kubeadm renews only a certificate that is inside {}", leaf.name)),
        _ => Some(format!("its CA is external, since there is no {stem}.key")),
    })
}
