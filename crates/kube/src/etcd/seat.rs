//! Which members a machine runs.

use std::net::IpAddr;

use url::Url;

use super::client::host_of;
use super::{Etcd, Member};
use crate::program::output;
use crate::{KubeError, Machine};

const ANY_PROCESS: &str = "grep -qsx etcd /proc/[0-9]*/comm";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Seat {
    /// By their ids. A machine that has no part in etcd has none.
    Members(Vec<u64>),
    /// An etcd runs there that no address gives away, as behind NAT. It may be any member.
    Unknown,
}

impl Seat {
    pub fn is_of(&self, member: &Member) -> bool {
        matches!(self, Self::Members(ids) if ids.contains(&member.id))
    }

    pub fn may_be_of(&self, member: &Member) -> bool {
        *self == Self::Unknown || self.is_of(member)
    }
}

impl Etcd<'_> {
    /// Goes by the name in the machine's static pod, or else by its addresses. An external member's
    /// name says nothing: Kubespray's etcd1 is whichever host came first.
    pub fn seat_of(&self, machine: &Machine) -> Result<Seat, KubeError> {
        let pod = machine.manifest("etcd")?.unwrap_or_default();
        if let Some(own) = self.members.iter().find(|it| pod.flag("name") == Some(&it.name)) {
            return Ok(Seat::Members(vec![own.id]));
        }
        let listed = output(&*machine.host, &["ip", "-o", "address"])?;
        let mut own = addresses(&listed, 3);
        own.retain(|address| !address.is_loopback());
        let mut ids = Vec::new();
        for member in &self.members {
            for url in member.peer_urls.iter().chain(&member.client_urls) {
                if leads_to(machine, &own, url)? {
                    ids.push(member.id);
                    break;
                }
            }
        }
        if ids.is_empty() && found(machine, &["sh", "-c", ANY_PROCESS])?.is_some() {
            return Ok(Seat::Unknown);
        }
        Ok(Seat::Members(ids))
    }
}

fn leads_to(machine: &Machine, own: &[IpAddr], url: &str) -> Result<bool, KubeError> {
    let Ok(url) = Url::parse(url) else { return Ok(false) };
    let name = host_of(&url);
    if let Ok(address) = name.parse() {
        return Ok(own.contains(&address));
    }
    if name == "localhost" {
        return Ok(false);
    }
    let resolved = found(machine, &["getent", "ahosts", "--", name])?.unwrap_or_default();
    // Debian gives a machine's own name a loopback address.
    Ok(addresses(&resolved, 0).iter().any(|it| it.is_loopback() || own.contains(it)))
}

/// What a search printed, unless its exit code says that it found nothing.
fn found(machine: &Machine, argv: &[&str]) -> Result<Option<String>, KubeError> {
    match output(&*machine.host, argv) {
        Err(KubeError::Command { .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn addresses(table: &str, column: usize) -> Vec<IpAddr> {
    let address = |row: &str| row.split_whitespace().nth(column)?.split('/').next()?.parse().ok();
    table.lines().filter_map(address).collect()
}
