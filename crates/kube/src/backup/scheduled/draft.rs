//! A backup in the making. Its copies all hold the same snapshot, so one proof covers them.

use std::path::{Path, PathBuf};

use refit_config::AtomicFile;
use refit_host::Attributes;

use super::shelf::PARTIAL;
use super::{Proof, Record, Shelf};
use crate::backup::{Backup, CONTENTS, NODE_FOLDER, SNAPSHOT, Shelves, Stored, fill};
use crate::etcd::Etcd;
use crate::program::output;
use crate::rehearsal::WRITE_RATE;
use crate::{KubeError, Machine, Member};

pub struct Draft {
    pub name: String,
    pub record: Record,
    /// Each control plane that it has, with its copy on the jump host.
    pub copies: Vec<(Machine, Stored)>,
    /// In bytes: of the snapshot, and of the data in it.
    pub sizes: (u64, u64),
}

impl Draft {
    pub fn new(name: String, cluster_uid: Option<String>, lacks: Vec<String>) -> Self {
        let proof = Proof::Unproved { why: "no proof was asked for".to_owned() };
        Self {
            name,
            record: Record { cluster_uid, lacks, proof },
            copies: Vec::new(),
            sizes: (0, 0),
        }
    }

    fn working_name(&self) -> String {
        format!("{}{PARTIAL}", self.name)
    }

    /// Backs a control plane up, and fetches that. The first takes the snapshot, and the others get
    /// it from the jump host. `has_quorum` is about etcd, and nothing if that is left out.
    pub fn add(
        &mut self,
        shelves: Shelves<'_>,
        member: &Member,
        has_quorum: Option<bool>,
    ) -> Result<(), KubeError> {
        let (machine, name) = (&member.machine, self.working_name());
        let remote = format!("{NODE_FOLDER}/{name}");
        let local = shelves.folder.join(&name).join(&machine.name);
        let save = has_quorum.map(|has_quorum| {
            let first = self.copies.first();
            move |path: &str| match first {
                Some((_, copy)) => {
                    shelves.deliver_slowly(copy, SNAPSHOT, machine, path, WRITE_RATE)
                }
                None => take_snapshot(machine, has_quorum, path),
            }
        });
        let (folder, password, covers_etcd) = (shelves.folder, shelves.password, save.is_some());
        let made = fill(member, &remote, save).and_then(|mut contents| {
            Backup { name: &name, folder, password, covers_etcd }
                .fetch(machine, &remote, &contents, &local)?;
            contents.taken = self.copies.first().map_or(contents.taken, |it| it.1.contents.taken);
            let copy = Stored { machine: None, folder: local.display().to_string(), contents };
            shelves.verify(&copy).map(|()| copy)
        });
        let copy = made.inspect_err(|_| {
            // The first error is the cause. What stays on a node that is lost, the next run removes.
            drop(machine.host.remove(&remote, true));
            for folder in [local.with_added_extension("partial"), local.clone()] {
                drop(std::fs::remove_dir_all(folder));
            }
        })?;
        self.copies.push((machine.clone(), copy));
        Ok(())
    }

    /// Writes the record into every copy, and gives the backup its name. The jump host goes first,
    /// since there one rename makes all of it count. Gives the faults of the nodes that failed.
    pub fn publish(&self, jump_host: Shelf<'_>) -> Result<Vec<String>, KubeError> {
        let (working_name, mut recorded) = (self.working_name(), Vec::new());
        for (machine, copy) in &self.copies {
            let mut contents = copy.contents.clone();
            contents.scheduled = Some(self.record.clone());
            let (path, text) = (Path::new(&copy.folder).join(CONTENTS), contents.text());
            write_locally(path, &text)?;
            let folder = format!("{NODE_FOLDER}/{working_name}");
            recorded.push((machine, record_on(machine, &folder, contents.files.keys(), text)));
        }
        jump_host.rename(&working_name, &self.name)?;
        let fault = |(machine, recorded): (&Machine, Result<(), KubeError>)| {
            let shelf = Shelf { machine: Some(machine), ..jump_host };
            let error = recorded.and_then(|()| shelf.rename(&working_name, &self.name)).err()?;
            Some(format!("{} lacks its copy, which the jump host has: {error}", machine.name))
        };
        Ok(recorded.into_iter().filter_map(fault).collect())
    }

    /// As far as that is possible.
    pub fn discard(&self, jump_host: Shelf<'_>) {
        for machine in self.copies.iter().map(|(machine, _)| Some(machine)).chain([None]) {
            drop(Shelf { machine, ..jump_host }.delete(&self.working_name()));
        }
    }
}

/// A control plane that is cut off from the quorum would get an outdated one from its own member.
fn take_snapshot(machine: &Machine, has_quorum: bool, path: &str) -> Result<(), KubeError> {
    let etcd =
        if has_quorum { Etcd::ask(&[machine])? } else { Etcd::ask_for_snapshot(&[machine])?.0 };
    etcd.save_snapshot_slowly(path, WRITE_RATE)
}

fn write_locally(path: PathBuf, text: &str) -> Result<(), KubeError> {
    (AtomicFile::with_content(&path, 0o600, text.as_bytes()).and_then(AtomicFile::commit))
        .map_err(|source| KubeError::Local { path, source })
}

/// The files reach the disk first, so that a power cut leaves no record of files that are lost.
fn record_on<'a>(
    machine: &Machine,
    folder: &str,
    files: impl Iterator<Item = &'a String>,
    text: String,
) -> Result<(), KubeError> {
    for file in files {
        output(&*machine.host, &["sync", &format!("{folder}/{file}")])?;
    }
    Ok(machine.host.write(&format!("{folder}/{CONTENTS}"), text, Attributes::with_mode(0o600))?)
}
