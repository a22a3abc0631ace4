//! Choosing, among the copies of a backup, sound ones to restore from.

use std::collections::BTreeSet;
use std::path::Path;

use super::choice;
use super::inspection::Inspected;
use super::membership::{Members, Membership};
use crate::KubeError;
use crate::backup::{Archive, FILES, SNAPSHOT, Shelves, Stored};

pub struct Sources<'a> {
    shelves: Shelves<'a>,
    copies: Vec<Stored>,
    /// What is wrong with the copies that were passed over.
    pub faults: Vec<String>,
}

pub struct Snapshot {
    pub copy: Stored,
    pub size: u64,
    pub members: Members,
}

impl<'a> Sources<'a> {
    pub fn find(shelves: Shelves<'a>, backup: &str) -> Result<Self, KubeError> {
        let is_name = !matches!(backup, "" | "." | "..") && !backup.contains('/');
        let (copies, faults) = if is_name { shelves.copies(backup) } else { Default::default() };
        let faults = faults.iter().map(ToString::to_string).collect();
        if copies.is_empty() {
            return Err(choice::refusal(shelves, backup, faults));
        }
        Ok(Self { shelves, copies, faults })
    }

    /// The Node that the jump host's copies give a host that cannot be asked.
    pub fn node_of(&self, host: &str) -> Option<&str> {
        let own = self.copies.iter().find(|copy| is_filed_under(copy, host))?;
        Some(&own.contents.node)
    }

    /// A control plane's own files. Hosts may have been renamed since, and Nodes not.
    pub fn files(&mut self, owner: &Inspected<'_>) -> Option<(Stored, Archive)> {
        let is_own = |copy: &&Stored| match &owner.node {
            Some(node) => copy.contents.node == *node,
            None => is_filed_under(copy, owner.name()),
        };
        for copy in self.copies.iter().filter(is_own) {
            let mut packed = Vec::new();
            let read = self.shelves.read(copy, FILES, &mut packed);
            match read.and_then(|_| Archive::unpack(&packed)) {
                Ok(archive) => return Some((copy.clone(), archive)),
                Err(fault) => self.faults.push(fault.to_string()),
            }
        }
        None
    }

    /// The earliest of these Nodes' snapshots: a control plane that an upgrade first left out was
    /// backed up later, when others may have been upgraded already.
    pub fn snapshot(&mut self, nodes: &[&str]) -> Option<Snapshot> {
        let mut copies: Vec<_> = self.copies.iter().collect();
        copies.retain(|copy| copy.contents.covers_etcd() && nodes.contains(&&*copy.contents.node));
        copies.sort_by_key(|copy| (copy.contents.taken, copy.contents.node.clone()));
        for copy in copies {
            let mut membership = Membership::default();
            match self.shelves.read(copy, SNAPSHOT, &mut membership) {
                Ok(size) => {
                    return Some(Snapshot {
                        copy: copy.clone(),
                        size,
                        members: membership.members,
                    });
                }
                Err(fault) => self.faults.push(fault.to_string()),
            }
        }
        None
    }

    /// The Nodes that it has a copy for.
    pub fn nodes(&self) -> BTreeSet<String> {
        self.copies.iter().map(|copy| copy.contents.node.clone()).collect()
    }

    pub fn covers_etcd(&self) -> bool {
        self.copies.iter().any(|copy| copy.contents.covers_etcd())
    }
}

fn is_filed_under(copy: &Stored, host: &str) -> bool {
    match &copy.machine {
        Some(machine) => machine == host,
        None => Path::new(&copy.folder).ends_with(host),
    }
}
