use serde::{Deserialize, Serialize};

use super::{Account, Captured, Command, Expected, Group, NewContent, Replacement};

/// One query or change of a node's files or accounts.
///
/// Each variant's comment begins with the [`Reply`] that it gets. The others get `Done`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// `Metadata`, which is `None` if nothing is there.
    Inspect {
        path: String,
        how: Inspect,
    },
    /// `Bytes`: at most [`Request::READ_LIMIT`] of them.
    Read {
        path: String,
        offset: u64,
    },
    /// `Entries`, sorted, each folder before its content. Depth 1 is the folder's own entries.
    List {
        path: String,
        depth: u32,
        how: Inspect,
    },
    /// `Paths` that match a shell pattern, sorted.
    Glob {
        pattern: String,
    },
    /// `Files`: the start of each readable file that matches a shell pattern, sorted.
    ReadGlob {
        pattern: String,
    },
    /// `Space` of the file system that holds `path`.
    Space {
        path: String,
    },
    /// `Captured`. For a short command that changes nothing: it has no id, and may be repeated.
    Probe {
        command: Command,
    },
    /// `Path`, absolute and without links. What does not exist is kept as written.
    RealPath {
        path: String,
    },
    /// `Account`, by name or number.
    Account {
        name: String,
    },
    /// `Group`, by name or number.
    Group {
        name: String,
    },
    /// `Stage`, then `Commit`.
    Write {
        path: String,
        #[serde(with = "serde_bytes")]
        data: Vec<u8>,
        attributes: Attributes,
    },
    Replace(Box<Replacement>),
    /// `Path` of a new private file that holds `data`, in the folder of `path` and with its extension. It is removed
    /// when the session ends.
    Stage {
        path: String,
        #[serde(with = "serde_bytes")]
        data: Vec<u8>,
    },
    /// Writes into an existing file, in place.
    WriteAt {
        path: String,
        offset: u64,
        #[serde(with = "serde_bytes")]
        data: Vec<u8>,
    },
    /// A plain [`Replacement`] of `path` with `staged`.
    Commit {
        staged: String,
        path: String,
        attributes: Attributes,
    },
    /// Copies a file atomically. A new file gets the source's mode, times, ACL and extended attributes, and its owner
    /// where that is allowed.
    Copy {
        from: String,
        to: String,
        attributes: Attributes,
    },
    /// `Paths` of the folders that were made, parents included. Only those get the attributes.
    MakeDirectory {
        path: String,
        attributes: Attributes,
    },
    /// Removing what is absent succeeds. Links are never followed.
    Remove {
        path: String,
        recursive: bool,
    },
    /// Replaces a file or link at `path` atomically.
    Link {
        target: String,
        path: String,
        hard: bool,
    },
    Rename {
        from: String,
        to: String,
    },
    /// Without `follow`, a link gets the owner and times and no mode.
    SetAttributes {
        path: String,
        attributes: Attributes,
        follow: bool,
    },
    /// `Path` of a new private file or folder, by default in the system's temporary folder.
    Temporary {
        parent: Option<String>,
        prefix: String,
        suffix: String,
        directory: bool,
    },
    /// Makes a private file or folder, and fails if anything is there.
    Create {
        path: String,
        directory: bool,
    },
}

impl Request {
    pub const READ_LIMIT: usize = 4 << 20;

    /// Whether it is idempotent, and so may be sent again after a lost connection.
    pub fn repeatable(&self) -> bool {
        match self {
            Self::Replace(how) => match how.content {
                NewContent::Bytes(_) => how.expected == Expected::Anything,
                NewContent::Staged(_) => false,
                NewContent::Nothing => true,
            },
            _ => !matches!(self, Self::Commit { .. } | Self::Rename { .. }),
        }
    }

    pub fn changes(&self) -> bool {
        !matches!(
            self,
            Self::Inspect { .. }
                | Self::Read { .. }
                | Self::List { .. }
                | Self::Glob { .. }
                | Self::ReadGlob { .. }
                | Self::Space { .. }
                | Self::Probe { .. }
                | Self::RealPath { .. }
                | Self::Account { .. }
                | Self::Group { .. }
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Metadata(Option<Box<Metadata>>),
    Bytes {
        #[serde(with = "serde_bytes")]
        data: Vec<u8>,
        /// The file ends here.
        complete: bool,
    },
    Entries(Vec<ListedFile>),
    Files(Vec<FileContent>),
    Space(Space),
    Captured(Captured),
    Path(String),
    Paths(Vec<String>),
    Account(Option<Account>),
    Group(Option<Group>),
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Inspect {
    /// Describe what a link points to.
    pub follow: bool,
    /// Also compute this checksum, if it is a regular file that can be read.
    pub checksum: Option<Algorithm>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Algorithm {
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

/// A file, folder or link that [`Request::List`] found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedFile {
    /// Relative to the folder that was listed.
    pub path: String,
    pub metadata: Metadata,
    /// A folder whose entries could not be read.
    pub unreadable: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metadata {
    pub kind: FileKind,
    /// The permission bits, up to 0o7777.
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    pub owner: Option<String>,
    pub group: Option<String>,
    pub size: u64,
    pub inode: u64,
    pub device: u64,
    /// The device that a device file stands for.
    pub device_type: u64,
    pub links: u64,
    pub blocks: u64,
    pub block_size: u64,
    pub accessed: Timestamp,
    pub modified: Timestamp,
    pub changed: Timestamp,
    /// As written in the link.
    pub link_target: Option<String>,
    pub access: Access,
    /// In lower-case hexadecimal.
    pub checksum: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    BlockDevice,
    CharacterDevice,
    Fifo,
    Socket,
}

impl FileKind {
    /// From the whole of `st_mode`.
    pub fn from_mode(mode: u32) -> Self {
        match mode >> 12 {
            0o01 => Self::Fifo,
            0o02 => Self::CharacterDevice,
            0o04 => Self::Directory,
            0o06 => Self::BlockDevice,
            0o12 => Self::Symlink,
            0o14 => Self::Socket,
            _ => Self::File,
        }
    }
}

/// What the session's account may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub read: bool,
    pub write: bool,
    pub execute: bool,
}

/// Since the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp {
    pub seconds: i64,
    pub nanoseconds: u32,
}

impl Timestamp {
    #[expect(clippy::cast_precision_loss, reason = "Ansible reports times as floats")]
    pub fn as_f64(self) -> f64 {
        self.seconds as f64 + f64::from(self.nanoseconds) / 1e9
    }
}

/// The attributes to give a file. A field that is `None` is not changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attributes {
    pub mode: Option<u32>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub accessed: Option<Timestamp>,
    pub modified: Option<Timestamp>,
}

impl Attributes {
    /// Sets the mode and nothing else.
    pub fn with_mode(mode: u32) -> Self {
        Self { mode: Some(mode), ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileContent {
    pub path: String,
    #[serde(with = "serde_bytes")]
    pub data: Vec<u8>,
}

/// As `statvfs` gives it. Blocks are counted in `fragment_size`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Space {
    pub block_size: u64,
    pub fragment_size: u64,
    pub blocks: u64,
    pub blocks_free: u64,
    pub blocks_available: u64,
    pub inodes: u64,
    pub inodes_free: u64,
    pub inodes_available: u64,
}
