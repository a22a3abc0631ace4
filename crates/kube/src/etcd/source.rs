//! Where a snapshot comes from when etcd may be unwell.

use super::Etcd;
use crate::{EtcdError, Machine};

impl<'a> Etcd<'a> {
    /// Through the first control plane that finds a healthy member. Only if none does, a member
    /// without a quorum will do: it gives what it has, which may lack the last writes. Also tells
    /// whether there is a quorum.
    pub fn ask_for_snapshot(control_planes: &[&'a Machine]) -> Result<(Self, bool), EtcdError> {
        let mut answers = control_planes.iter().filter_map(|machine| Self::ask(&[machine]).ok());
        let has_quorum = |etcd: &Self| etcd.members.iter().any(|member| member.health.is_ok());
        let mut etcd = answers.find(has_quorum).map_or_else(|| Self::ask(control_planes), Ok)?;
        if has_quorum(&etcd) {
            return Ok((etcd, true));
        }
        for member in etcd.members.iter_mut().filter(|member| member.version.is_some()) {
            if let Some(url) = member.client_urls.first() {
                member.health = Ok(url.clone());
            }
        }
        Ok((etcd, false))
    }

    /// The control plane that asked.
    pub fn asker(&self) -> &'a Machine {
        self.client.machine
    }
}
