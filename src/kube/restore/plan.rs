//! Deciding what a restore does on each machine, and finding all that speaks against it.

use std::collections::BTreeMap;
use std::path::Path;

use chrono::{SubsecRound, Utc};

use super::inspection::Inspected;
use super::member::Candidate;
use super::progress::{self, Progress, Stage};
use super::sources::{Snapshot, Sources};
use super::{Attempt, Binaries, Part, Plan};
use crate::kube::backup::{SNAPSHOT, Shelves};
use crate::kube::{KubeError, Survey};

const REFUSAL: &str = "the restore is refused, and this run has changed nothing";

pub struct Request<'a> {
    pub backup: &'a str,
    pub folder: &'a Path,
    pub password: Option<&'a str>,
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
        let (members, snapshot) = self.read_backup(shelves, &control_planes, &mut found)?;
        let (attempt, is_resumed) = self.attempt(&members, &snapshot);
        let version = members.iter().map(|member| member.version).min();
        let version = version.ok_or_else(|| KubeError::unreadable(self.backup, "it is empty"))?;

        let run = format!("{:016x}", fastrand::u64(..));
        let part = |one: &Inspected<'_>, node: &str, binaries, control_plane| {
            let (attempt, run, node) = (attempt.clone(), run.clone(), node.to_owned());
            let binaries = self.with_unfinished(binaries, one.progress.as_ref());
            (one.name().to_owned(), Part { attempt, run, node, binaries, control_plane })
        };
        let mut parts = BTreeMap::new();
        for member in &members {
            if !is_resumed {
                member.check_space(snapshot.size, &mut found)?;
            }
            let (one, contents) = (member.inspected, &member.files.contents);
            let binaries = one.binaries(contents.kubeadm, contents.kubelet);
            parts.extend([part(one, &contents.node, binaries, Some(member.planned(&snapshot)))]);
        }
        for worker in &workers {
            if !members.iter().any(|member| member.is_trusted_by(worker)) {
                found.blockers.push(format!("{} belongs to another cluster", worker.name()));
            } else if let Some(binaries) = self.roll_back(worker, version, &mut found) {
                let node = worker.node.as_deref().unwrap_or(worker.name());
                parts.extend([part(worker, node, binaries, None)]);
            }
        }
        found.pass()?;
        let warnings = found.warnings;
        Ok(Plan { attempt, snapshot: snapshot.copy, version, is_resumed, parts, warnings })
    }

    fn read_backup<'a>(
        &self,
        shelves: Shelves<'_>,
        control_planes: &'a [Inspected<'a>],
        found: &mut Findings,
    ) -> Result<(Vec<Candidate<'a>>, Snapshot), KubeError> {
        let mut sources = Sources::find(shelves, self.backup)?;
        if !sources.covers_etcd() {
            found.blockers.push(format!(
                "{} holds no snapshot, because the cluster's etcd is external. Restore that with \
                 its own tools; docs/restoring.md has the steps for the rest",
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
            causes.extend(sources.faults);
            return Err(KubeError::Blocked { what: REFUSAL.to_owned(), causes });
        };

        for name in &snapshot.members {
            let is_restored = members.iter().any(|member| member.etcd.name == *name);
            let is_given_up = self.gives_up(name)
                || self.without.iter().any(|host| sources.node_of(host) == Some(name.as_str()));
            if !is_restored && !is_given_up {
                found.blockers.push(format!(
                    "etcd had the member {name}, which is no control plane of the inventory; add \
                     its host or, if it is gone for good, name {name} in restore_without"
                ));
            }
        }
        found
            .warnings
            .extend(sources.faults.iter().map(|fault| format!("{fault}; another copy is used")));
        Ok((members, snapshot))
    }

    /// The attempt to work on, and whether an earlier run began it.
    fn attempt(&self, members: &[Candidate<'_>], snapshot: &Snapshot) -> (Attempt, bool) {
        let mut peers: Vec<_> = members.iter().flat_map(Candidate::peers).collect();
        peers.sort();
        let files = &snapshot.copy.contents.files;
        let new = Attempt {
            backup: self.backup.to_owned(),
            snapshot: files.get(SNAPSHOT).cloned().unwrap_or_default(),
            members: peers.join(","),
            started: Utc::now().trunc_subsecs(0),
        };
        let progress: Vec<_> = members.iter().map(Candidate::progress).collect();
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
