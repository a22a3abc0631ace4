//! etcd's members, as `refit cluster status` shows them.

use serde::Serialize;

use super::{Etcd, is_external};
use crate::{Machine, Version};

#[derive(Debug, Default, Serialize)]
pub struct EtcdStatus {
    /// kubeadm does not run it.
    pub is_external: bool,
    /// `skip_external_etcd` says not to ask it.
    pub is_skipped: bool,
    /// Why it could not be asked.
    pub fault: Option<String>,
    pub members: Vec<MemberStatus>,
    pub alarms: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct MemberStatus {
    pub name: String,
    pub id: String,
    pub client_urls: Vec<String>,
    pub version: Option<Version>,
    pub is_leader: bool,
    pub is_learner: bool,
    /// Why it is not healthy.
    pub fault: Option<String>,
}

impl EtcdStatus {
    pub fn of(control_planes: &[&Machine], skips_external: bool) -> Self {
        let is_external = control_planes.iter().any(|it| is_external(it).unwrap_or(false));
        let is_skipped = is_external && skips_external;
        let mut status = Self { is_external, is_skipped, ..Self::default() };
        if control_planes.is_empty() {
            status.fault = Some("no control plane can be reached, to ask it through".to_owned());
        } else if !is_skipped {
            status.fault = status.ask(control_planes).err();
        }
        status
    }

    fn ask(&mut self, control_planes: &[&Machine]) -> Result<(), String> {
        let etcd = Etcd::ask(control_planes).map_err(|error| error.causes.join("; "))?;
        self.members.extend(etcd.members.iter().map(|member| MemberStatus {
            name: member.name.clone(),
            id: format!("{:x}", member.id),
            client_urls: member.client_urls.clone(),
            version: member.version,
            is_leader: member.is_leader,
            is_learner: member.is_learner,
            fault: member.fault().map(str::to_owned),
        }));
        // Listing the alarms takes a quorum.
        if etcd.members.iter().any(|member| member.health.is_ok()) {
            self.alarms = etcd.alarms().map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}
