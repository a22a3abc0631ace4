//! The copy's etcd: what the snapshot holds, and removing what would hold the copy up.

use std::collections::BTreeMap;
use std::time::Duration;

use super::sandbox::Door;
use crate::grpc::protobuf::{field, fields, integer, number};
use crate::grpc::{self, GrpcError};
use crate::program::text;

const SILENCE: Duration = Duration::from_mins(1);
/// The resources that are not kept under their own names.
const FOLDERS: [(&str, &str); 6] = [
    ("endpoints", "services/endpoints"),
    ("ingresses", "ingress"),
    ("nodes", "minions"),
    ("podsecuritypolicies", "podsecuritypolicy"),
    ("replicationcontrollers", "controllers"),
    ("services", "services/specs"),
];

/// Where the API servers keep notes of their own.
const NO_RESOURCES: [&str; 3] = ["masterleases", "peerserverleases", "ranges"];

pub struct Store {
    pub door: Door,
    /// Under which the API server keeps everything, with its last slash.
    pub prefix: String,
}

/// What a snapshot holds. etcd keeps old revisions, so it can still be read after the copy's
/// controllers and expiry have deleted objects.
pub struct Contents {
    pub revision: u64,
    /// How many objects each folder has. A folder is `secrets`, or `example.com/widgets`.
    pub counts: BTreeMap<String, u64>,
}

/// The first key of a range, and how many it has.
struct Head {
    revision: u64,
    key: Option<String>,
    count: u64,
}

/// Of a resource that is built in. Any other is under `GROUP/NAME`.
pub fn folder_of(resource: &str) -> &str {
    FOLDERS.iter().find(|(name, _)| *name == resource).map_or(resource, |(_, folder)| folder)
}

/// The group, unless the resource is built in, and its name.
pub fn resource_in(folder: &str) -> (Option<&str>, &str) {
    match (FOLDERS.iter().find(|(_, known)| *known == folder), folder.split_once('/')) {
        (Some((name, _)), _) => (None, name),
        (None, Some((group, name))) => (Some(group), name),
        (None, None) => (None, folder),
    }
}

/// The first key after all that begin with this folder and its slash.
fn after(folder: &str) -> String {
    format!("{}0", folder.trim_end_matches('/'))
}

impl Store {
    fn call(&self, method: &str, request: &[u8]) -> Result<Vec<u8>, GrpcError> {
        grpc::call(self.door.connect(SILENCE)?, &format!("/etcdserverpb.KV/{method}"), request)
    }

    /// Revision 0 is the newest.
    fn head(&self, from: &str, revision: u64) -> Result<Head, GrpcError> {
        let (limit, keys_only) = (number(3, 1), number(8, 1));
        let range = [field(1, from.as_bytes()), field(2, after(&self.prefix).as_bytes())].concat();
        let answer =
            self.call("Range", &[range, limit, number(4, revision), keys_only].concat())?;
        let key = fields(&fields(&answer, 2)?.concat(), 1)?.pop().map(text);
        let revision = integer(&fields(&answer, 1)?.concat(), 3)?;
        Ok(Head { revision, key, count: integer(&answer, 4)? })
    }

    /// Succeeds once etcd serves reads.
    pub fn check(&self) -> Result<(), GrpcError> {
        self.call("Range", &field(1, b"health")).map(drop)
    }

    /// Skips from folder to folder, so that no more than one key of each is read.
    pub fn contents(&self) -> Result<Contents, GrpcError> {
        let mut head = self.head(&self.prefix, 0)?;
        let (revision, mut counts) = (head.revision, BTreeMap::new());
        while let Some(key) = &head.key {
            let parts: Vec<_> = key[self.prefix.len()..].split('/').collect();
            let depth = if parts[0].contains('.') || parts[0] == "services" { 2 } else { 1 };
            let folder = (parts.len() > depth).then(|| parts[..depth].join("/"));
            let from = match &folder {
                Some(folder) => after(&format!("{}{folder}", self.prefix)),
                None => format!("{key}\0"),
            };
            let next = self.head(&from, revision)?;
            counts.extend(folder.map(|folder| (folder, head.count.saturating_sub(next.count))));
            head = next;
        }
        counts.retain(|folder, _| !NO_RESOURCES.contains(&folder.as_str()));
        Ok(Contents { revision, counts })
    }

    /// Gives the number of objects that were there.
    pub fn remove(&self, folder: &str) -> Result<u64, GrpcError> {
        let from = format!("{}{folder}/", self.prefix);
        let range = [field(1, from.as_bytes()), field(2, after(&from).as_bytes())].concat();
        integer(&self.call("DeleteRange", &range)?, 2)
    }
}
