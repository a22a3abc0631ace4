use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Attributes;

/// Why a [`Replacement`] gave up waiting.
pub const LOCKED: &str = "another program holds a lock (flock) on the file";

/// Gives a path new content atomically.
///
/// What `attributes` leaves out is kept from the regular file that is there, with its ACL and extended attributes,
/// or else follows the umask. A link is replaced. A staged file is gone afterwards, whatever the outcome.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replacement {
    pub path: String,
    pub content: NewContent,
    pub attributes: Attributes,
    /// Compared under a lock. If the file is otherwise, nothing changes, and the error's kind is `Outdated`.
    pub expected: Expected,
    /// The file on the node that the content is a copy of. It adds its extended attributes, and gives a new file its ACL.
    pub source: Option<String>,
    /// The regular file that a link leads to counts as the old file, except that it lets nobody else write.
    pub through_link: bool,
    /// Overwrite the old file in place if it cannot be renamed over, or if the content is staged in another folder.
    pub unsafe_writes: bool,
}

impl Replacement {
    pub fn new(path: impl Into<String>, content: NewContent, attributes: Attributes) -> Self {
        Self {
            path: path.into(),
            content,
            attributes,
            expected: Expected::Anything,
            source: None,
            through_link: true,
            unsafe_writes: false,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum NewContent {
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    /// The path that `Stage` gave.
    Staged(String),
    /// The file is removed.
    Nothing,
}

/// What a path must lead to, through any links.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expected {
    Anything,
    Absent,
    /// A regular file with this checksum.
    Sha1(String),
}

impl Expected {
    /// How long the file's lock is waited for. A write that expects nothing then goes on without it.
    pub fn patience(&self) -> Duration {
        Duration::from_secs(if *self == Self::Anything { 2 } else { 30 })
    }
}
