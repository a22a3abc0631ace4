//! The backup, what it lacks, and the way back.

use std::collections::BTreeSet;
use std::path::PathBuf;

use refit_event::conclusion::{Block, Section};

use super::paragraph;
use crate::backup::NODE_FOLDER;
use crate::etcd::resources_elsewhere;
use crate::{Cluster, KubeError};

pub struct Backups {
    /// One for each backup that will be taken, in order, without its time.
    pub names: Vec<String>,
    /// On the jump host.
    pub folder: PathBuf,
    pub is_encrypted: bool,
    pub covers_etcd: bool,
    /// Older backups are removed from the nodes first.
    pub prunes: bool,
}

impl Backups {
    pub fn gist(&self) -> String {
        if self.names.is_empty() {
            return "Backup: none, since no control plane is changed".to_owned();
        }
        let what = if self.covers_etcd { "etcd and files" } else { "files, but not etcd" };
        let how = if self.is_encrypted { "encrypted on the jump host" } else { "not encrypted" };
        format!("Backup: {what}, {how}")
    }

    pub fn section(&self, cluster: &Cluster) -> Result<Option<Section>, KubeError> {
        if self.names.is_empty() {
            return Ok(None);
        }
        let snapshot = if self.covers_etcd { "a snapshot of etcd, " } else { "" };
        let names: Vec<_> = self.names.iter().map(|name| format!("{name}-TIME")).collect();
        let what = format!(
            "{}: from each control plane, {snapshot}/etc/kubernetes, the PKI, the encryption \
             configuration and the kubelet's configuration. It goes to:",
            names.join(", then ")
        );
        let protection = if self.is_encrypted {
            "encrypted with backup_password"
        } else {
            "not encrypted, although it holds the cluster's keys; backup_password encrypts it"
        };
        let pruning =
            if self.prunes { "; of earlier upgrades', only the newest stays" } else { "" };
        let places = vec![
            format!("{NODE_FOLDER} on each control plane, not encrypted{pruning}"),
            format!("{} on the jump host, {protection}", self.folder.display()),
        ];
        let lacks = Block::List(self.lacks(cluster)?);
        let blocks = vec![paragraph(what), Block::List(places), paragraph("It lacks:"), lacks];
        Ok(Some(Section::new("Backup", blocks)))
    }

    fn lacks(&self, cluster: &Cluster) -> Result<Vec<String>, KubeError> {
        let mut lacks = BTreeSet::new();
        for member in cluster.members.iter().filter(|member| member.is_control_plane) {
            if member.fault.is_some() {
                lacks.insert(format!("{}, which cannot be reached", member.machine.name));
            } else {
                let resources = resources_elsewhere(&member.machine)?;
                lacks.extend(resources.iter().map(|it| format!("{it}, which is in a second etcd")));
            }
        }
        let etcd = (!self.covers_etcd).then(|| "etcd, since skip_external_etcd is set".to_owned());
        let always = "the data in volumes, the workers' files, and the old binaries and images";
        Ok(etcd.into_iter().chain(lacks).chain([always.to_owned()]).collect())
    }

    /// `restore` gives the command that restores a backup, or with no name lists them.
    pub fn way_back(&self, restore: impl Fn(Option<&str>) -> String) -> Section {
        let mut blocks = vec![paragraph(
            "If the run fails, it stops at that node, and the same command does what is left.",
        )];
        if self.names.is_empty() {
            blocks.push(paragraph(
                "Workers go back only with a restore of the control plane, to a backup of an \
                 earlier run. This lists the backups:",
            ));
            blocks.push(Block::Command(restore(None)));
        } else if self.covers_etcd {
            blocks.push(paragraph(
                "Where there is no way forward, a restore takes the cluster back to a backup. It \
                 loses all that was written to the cluster since, and needs a source that still \
                 has the old binaries and images. It asks first:",
            ));
            blocks.extend(self.names.iter().map(|name| Block::Command(restore(Some(name)))));
        } else {
            blocks.push(paragraph(
                "refit cannot restore a backup that has no snapshot. Take one of etcd yourself \
                 before the run: going back then means restoring it and the files by hand.",
            ));
        }
        Section::new("The way back", blocks)
    }
}
