//! The members of an external etcd, among the machines.

use super::data::DataFolder;
use super::inspection::Inspected;
use super::membership::Members;
use super::plan::Findings;
use super::progress::Stage;
use super::{EtcdMember, Request};
use crate::etcd::unit::{Settings, Unit};
use crate::program::in_parallel;
use crate::{KubeError, Machine};

/// A member, and the machine that runs it.
pub struct Placed<'a> {
    pub inspected: &'a Inspected<'a>,
    pub etcd: EtcdMember,
}

impl<'r> Request<'r> {
    /// The hosts of the group etcd that are no Nodes, and are not given up.
    pub(super) fn inspect_etcd_hosts(
        &self,
        nodes: &[Machine],
        found: &mut Findings,
    ) -> Vec<Inspected<'r>> {
        let mut hosts: Vec<&'r Machine> = self.etcd.iter().collect();
        hosts.retain(|host| nodes.iter().all(|node| node.name != host.name));
        let mut inspected = Vec::new();
        for (host, inspection) in
            hosts.iter().zip(in_parallel(&hosts, |&it| Inspected::of(it, false)))
        {
            let name = &host.name;
            match (inspection, self.gives_up(name)) {
                (_, true) => found.warnings.push(format!(
                    "{name} is left as it is. Before it comes back, disable its etcd: the API \
                     servers would read the old data there"
                )),
                (Err(error), false) => found.blockers.push(format!(
                    "{name} cannot be inspected ({error}); to go on without it, name it in restore_without"
                )),
                (Ok(one), false) => inspected.push(one),
            }
        }
        inspected
    }

    /// The members of the snapshot that run on control planes, or on hosts of the group etcd.
    pub(super) fn place<'a>(
        &self,
        machines: impl Iterator<Item = &'a Inspected<'a>>,
        members: &Members,
        found: &mut Findings,
    ) -> Result<Vec<Placed<'a>>, KubeError> {
        let mut placed = Vec::new();
        for inspected in machines {
            let name = inspected.name();
            let is_listed = self.etcd.iter().any(|host| host.name == name);
            if !is_listed && !inspected.is_control_plane {
                continue;
            }
            match member_on(inspected, members)? {
                Ok(Some(_)) if !self.is_chosen(name) => found.blockers.push(format!(
                    "--limit leaves out {name}, and etcd's members are restored all together"
                )),
                Ok(Some(etcd)) => placed.push(Placed { inspected, etcd }),
                Ok(None) if !is_listed => {}
                Ok(None) => found.blockers.push(format!(
                    "{name} is in the group etcd, but no systemd unit there has the name and the \
                     peer URL of a member in the snapshot"
                )),
                Err(why) => found.blockers.push(format!("on {name}, {why}")),
            }
        }
        Ok(placed)
    }

    /// A host that is given up and cannot be reached has had its warning.
    pub(super) fn refuse_leftovers(
        &self,
        nodes: &[Machine],
        members: &Members,
        found: &mut Findings,
    ) {
        let mut given_up: Vec<_> = nodes.iter().chain(self.etcd).collect();
        given_up.retain(|machine| self.gives_up(&machine.name));
        given_up.sort_by_key(|machine| &machine.name);
        given_up.dedup_by_key(|machine| machine.name.clone());
        for (machine, units) in given_up.iter().zip(in_parallel(&given_up, |it| Unit::all_on(it))) {
            let mut serving = units.into_iter().flatten().filter(|unit| unit.is_active);
            if let Some(unit) = serving.find(|unit| members.has_name(&in_force(unit).name)) {
                found.blockers.push(format!(
                    "{} is in restore_without, but would go on serving its own data: run \
                     `systemctl disable --now {}` there",
                    machine.name, unit.name
                ));
            }
        }
    }
}

fn in_force(unit: &Unit) -> &Settings {
    unit.running.as_ref().unwrap_or(&unit.configured)
}

/// The inner error says why the machine's member cannot be restored.
fn member_on(
    inspected: &Inspected<'_>,
    members: &Members,
) -> Result<Result<Option<EtcdMember>, String>, KubeError> {
    let mut units = Unit::all_on(inspected.machine)?;
    units.retain(|unit| members.has(&in_force(unit).name, &in_force(unit).peer_urls));
    if units.iter().any(|unit| unit.running.is_some()) {
        units.retain(|unit| unit.running.is_some());
    }
    let unit = match &units[..] {
        [unit] => unit,
        // Behind a script, only the process told; and an unfinished restore has stopped that.
        [] => {
            let begun = inspected.progress.as_ref().filter(|begun| begun.stage < Stage::Done);
            let noted = begun.and_then(|begun| begun.external.clone());
            return Ok(Ok(noted.filter(|etcd| members.has(&etcd.name, &etcd.peer_urls))));
        }
        [one, other, ..] => {
            return Ok(Err(format!("both {} and {} could be etcd's member", one.name, other.name)));
        }
    };
    let (settings, next, name) = (in_force(unit), &unit.configured, &unit.name);
    if next.data_dir.is_some() && next.data_dir != settings.data_dir {
        return Ok(Err(format!(
            "{name} would not start again with the data folder that it has now"
        )));
    }
    let is_plain = |it: &Settings| !it.has_wal_dir && !it.forces_new_cluster;
    let Some(data) = settings.data_dir.as_ref().filter(|_| is_plain(settings) && is_plain(next))
    else {
        return Ok(Err(format!(
            "{name} needs an absolute --data-dir, and neither --wal-dir nor --force-new-cluster"
        )));
    };
    Ok(Ok(Some(EtcdMember {
        name: settings.name.clone(),
        peer_urls: settings.peer_urls.clone(),
        image: String::new(),
        data: DataFolder::find(inspected.machine, data)?,
        unit: Some(name.clone()),
        account: Some(unit.account.clone()).filter(|account| !account.is_empty()),
    })))
}
