//! Deciding what a restore does on each machine, and finding all that speaks against it.

use std::collections::BTreeMap;
use std::path::Path;

use chrono::{SubsecRound, Utc};

use super::external::Placed;
use super::inspection::Inspected;
use super::member::Candidate;
use super::progress::{self, Progress, Stage};
use super::sources::{Snapshot, Sources};
use super::{Attempt, Binaries, External, Part, Plan};
use crate::backup::{SNAPSHOT, Shelves};
use crate::{KubeError, Machine, Survey};

const REFUSAL: &str = "the restore is refused, and this run has changed nothing";
/// etcd sets aside two log files of 64 MB as it starts.
const SPARE_BYTES: u64 = 256 << 20;

pub struct Request<'a> {
    pub backup: &'a str,
    pub folder: &'a Path,
    pub password: Option<&'a str>,
    /// The inventory's group etcd.
    pub etcd: &'a [Machine],
    /// The hosts that the run may change.
    pub chosen: &'a [String],
    /// The hosts and etcd members that the user gives up.
    pub without: &'a [String],
    pub may_roll_back_workers: bool,
}

#[derive(Default)]
pub(super) struct Findings {
    pub blockers: Vec<String>,
    pub warnings: Vec<String>,
}

impl Findings {
    fn pass(&mut self) -> Result<(), KubeError> {
        KubeError::unless_blocked(REFUSAL, std::mem::take(&mut self.blockers))
    }
}

impl Request<'_> {
    /// Only looks.
    pub fn plan(&self, survey: &Survey) -> Result<Plan, KubeError> {
        let mut found = Findings::default();
        let (control_planes, workers): (Vec<_>, Vec<_>) =
            self.inspect(survey, &mut found).into_iter().partition(|one| one.is_control_plane);
        if control_planes.is_empty() && found.blockers.is_empty() {
            found.blockers.push("restore_without leaves no control plane".to_owned());
        }
        found.pass()?;

        let machines: Vec<_> = control_planes.iter().map(|one| one.machine).collect();
        let shelves = Shelves { machines: &machines, folder: self.folder, password: self.password };
        if let [backup] = &Vec::from_iter(shelves.completions(self.backup))[..] {
            return Request { backup, ..*self }.plan(survey);
        }
        let mut sources = Sources::find(shelves, self.backup)?;
        let (restored, snapshot) = self.read_backup(&mut sources, &control_planes, &mut found)?;
        let version = restored.iter().map(|one| one.version).min();
        let version = version.ok_or_else(|| KubeError::unreadable(self.backup, "it is empty"))?;

        let mut members: Vec<_> = (restored.iter())
            .filter_map(|one| Some(Placed { inspected: one.inspected, etcd: one.etcd.clone()? }))
            .collect();
        let mut etcd_hosts = Vec::new();
        if members.is_empty() {
            etcd_hosts = self.inspect_etcd_hosts(&survey.machines, &mut found);
            self.refuse_leftovers(&survey.machines, &snapshot.members, &mut found);
            let machines = control_planes.iter().chain(&workers).chain(&etcd_hosts);
            members = self.place(machines, &snapshot.members, &mut found)?;
        }
        self.check_membership(&members, &snapshot, &sources, &mut found);
        let (attempt, is_resumed) = self.attempt(&restored, &members, &snapshot);
        for member in members.iter().filter(|_| !is_resumed) {
            check_space(member, snapshot.size, &mut found)?;
        }

        let run = format!("{:016x}", fastrand::u64(..));
        let part = |one: &Inspected<'_>, node: &str, binaries| Part {
            attempt: attempt.clone(),
            run: run.clone(),
            node: node.to_owned(),
            binaries: self.with_unfinished(binaries, one.progress.as_ref()),
            control_plane: None,
            external: (members.iter())
                .find(|member| member.inspected.name() == one.name() && member.etcd.unit.is_some())
                .map(|own| External { etcd: own.etcd.clone(), snapshot: snapshot.copy.clone() }),
            is_etcd_only: false,
        };
        let mut parts = BTreeMap::new();
        for candidate in &restored {
            let (one, contents) = (candidate.inspected, &candidate.files.contents);
            let own = part(one, &contents.node, one.binaries(contents.kubeadm, contents.kubelet));
            let control_plane = Some(candidate.planned(&snapshot));
            parts.insert(one.name().to_owned(), Part { control_plane, ..own });
        }
        for worker in &workers {
            if !restored.iter().any(|candidate| candidate.is_trusted_by(worker)) {
                found.blockers.push(format!("{} belongs to another cluster", worker.name()));
            } else if let Some(binaries) = self.roll_back(worker, version, &mut found) {
                let node = worker.node.as_deref().unwrap_or(worker.name());
                parts.insert(worker.name().to_owned(), part(worker, node, binaries));
            }
        }
        for host in &etcd_hosts {
            let own = part(host, host.name(), Binaries::new());
            parts.insert(host.name().to_owned(), Part { is_etcd_only: true, ..own });
        }
        found.pass()?;
        let warnings = found.warnings;
        Ok(Plan { attempt, snapshot: snapshot.copy, version, is_resumed, parts, warnings })
    }

    fn read_backup<'a>(
        &self,
        sources: &mut Sources<'_>,
        control_planes: &'a [Inspected<'a>],
        found: &mut Findings,
    ) -> Result<(Vec<Candidate<'a>>, Snapshot), KubeError> {
        if !sources.covers_etcd() {
            found.blockers.push(format!(
                "{} holds no snapshot, because the cluster's etcd is external and was left out. \
                 Restore that with its own tools; docs/restoring.md has the steps for the rest",
                self.backup
            ));
            found.pass()?;
        }
        let mut members = Vec::new();
        for one in control_planes {
            match sources.files(one) {
                Some((files, archive)) => {
                    members.extend(Candidate::of(one, files, archive, found)?)
                }
                None => found.blockers.push(format!(
                    "{} has no sound copy of {}'s files; it was taken of the Nodes {}",
                    self.backup,
                    one.name(),
                    Vec::from_iter(sources.nodes()).join(", ")
                )),
            }
        }
        let nodes: Vec<_> = members.iter().map(|member| &*member.files.contents.node).collect();
        let snapshot = if found.blockers.is_empty() { sources.snapshot(&nodes) } else { None };
        let Some(snapshot) = snapshot else {
            let mut causes = std::mem::take(&mut found.blockers);
            if causes.is_empty() {
                causes.push(format!("{} has no sound copy of etcd's snapshot", self.backup));
            }
            causes.append(&mut sources.faults);
            return Err(KubeError::Blocked { what: REFUSAL.to_owned(), causes });
        };

        found
            .warnings
            .extend(sources.faults.iter().map(|fault| format!("{fault}; another copy is used")));
        Ok((members, snapshot))
    }

    /// Each member of the snapshot is restored once, or given up.
    fn check_membership(
        &self,
        members: &[Placed<'_>],
        snapshot: &Snapshot,
        sources: &Sources<'_>,
        found: &mut Findings,
    ) {
        let is_stacked = members.iter().any(|member| member.etcd.unit.is_none());
        for name in snapshot.members.names() {
            let own = members.iter().filter(|member| member.etcd.name == *name);
            let hosts: Vec<_> = own.map(|member| member.inspected.name()).collect();
            let is_given_up = self.gives_up(name)
                || self.without.iter().any(|host| sources.node_of(host) == Some(name.as_str()));
            if hosts.len() > 1 {
                found.blockers.push(format!("{} are all etcd's member {name}", hosts.join(", ")));
            } else if hosts.is_empty() && !is_given_up {
                let place = if is_stacked {
                    "is no control plane of the inventory"
                } else {
                    "runs on no control plane, and on no host of the group etcd"
                };
                found.blockers.push(format!(
                    "etcd had the member {name}, which {place}; add its host or, if it is gone for \
                     good, name {name} in restore_without"
                ));
            }
        }
        if members.is_empty() && found.blockers.is_empty() {
            found.blockers.push("no member of etcd is left to restore".to_owned());
        }
    }

    /// The attempt to work on, and whether an earlier run began it.
    fn attempt(
        &self,
        control_planes: &[Candidate<'_>],
        members: &[Placed<'_>],
        snapshot: &Snapshot,
    ) -> (Attempt, bool) {
        let mut peers: Vec<_> = members.iter().flat_map(|member| member.etcd.peers()).collect();
        peers.sort();
        let files = &snapshot.copy.contents.files;
        let new = Attempt {
            backup: self.backup.to_owned(),
            snapshot: files.get(SNAPSHOT).cloned().unwrap_or_default(),
            members: peers.join(","),
            started: Utc::now().trunc_subsecs(0),
            nonce: Some(format!("{:016x}", fastrand::u64(..))),
        };
        let of_control_planes = control_planes.iter().map(|one| {
            let own = members.iter().find(|member| member.inspected.name() == one.inspected.name());
            one.inspected.progress_with(own.map(|own| &own.etcd), Some(one.version))
        });
        let of_others = (members.iter().filter(|member| !member.inspected.is_control_plane))
            .map(|member| member.inspected.progress_with(Some(&member.etcd), None));
        let progress: Vec<_> = of_control_planes.chain(of_others).collect();
        match progress::to_resume(&progress, &new) {
            Some(begun) => (begun.clone(), true),
            None => (new, false),
        }
    }

    /// Adds what an interrupted restore of the same backup set out to install.
    fn with_unfinished(&self, mut binaries: Binaries, progress: Option<&Progress>) -> Binaries {
        let unfinished = progress.filter(|progress| {
            progress.stage < Stage::Done && progress.attempt.backup == self.backup
        });
        for (version, names) in unfinished.iter().flat_map(|progress| &progress.binaries) {
            binaries.entry(*version).or_default().extend(names.iter().cloned());
        }
        binaries
    }
}

/// The snapshot and the data that is made of it lie beside the current data.
fn check_space(member: &Placed<'_>, snapshot: u64, found: &mut Findings) -> Result<(), KubeError> {
    let folder = &member.etcd.data.path;
    let (free, needed) = (member.inspected.machine.free_bytes(folder)?, 2 * snapshot + SPARE_BYTES);
    if free < needed {
        let (name, free, needed) = (member.inspected.name(), free >> 20, needed >> 20);
        found
            .blockers
            .push(format!("{name} has {free} MiB free for {folder}, and needs {needed} MiB"));
    }
    Ok(())
}
