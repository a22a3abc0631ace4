//! Looking at files.

use std::fmt::Write;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use refit_agent::protocol::{
    Access, Algorithm, FileKind, Inspect, ListedFile, Metadata, Request, Space, Timestamp,
};
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::{existing, text};
use crate::accounts::Accounts;

pub fn inspect(path: &Path, how: Inspect, accounts: &mut Accounts) -> io::Result<Option<Metadata>> {
    let Some(found) =
        existing(if how.follow { fs::metadata(path) } else { fs::symlink_metadata(path) })?
    else {
        return Ok(None);
    };
    let may = |access| rustix::fs::access(path, access).is_ok();
    let access = Access {
        read: may(rustix::fs::Access::READ_OK),
        write: may(rustix::fs::Access::WRITE_OK),
        execute: may(rustix::fs::Access::EXEC_OK),
    };
    let algorithm = how.checksum.filter(|_| found.is_file() && access.read);
    Ok(Some(Metadata {
        kind: FileKind::from_mode(found.mode()),
        mode: found.mode() & 0o7777,
        uid: found.uid(),
        gid: found.gid(),
        owner: accounts.user(&found.uid().to_string()).map(|account| account.name),
        group: accounts.group(&found.gid().to_string()).map(|group| group.name),
        size: found.size(),
        inode: found.ino(),
        device: found.dev(),
        device_type: found.rdev(),
        links: found.nlink(),
        blocks: found.blocks(),
        block_size: found.blksize(),
        accessed: timestamp(found.atime(), found.atime_nsec()),
        modified: timestamp(found.mtime(), found.mtime_nsec()),
        changed: timestamp(found.ctime(), found.ctime_nsec()),
        link_target: if found.is_symlink() { Some(text(&fs::read_link(path)?)) } else { None },
        access,
        checksum: algorithm.and_then(|algorithm| checksum(path, algorithm).ok()),
    }))
}

pub fn timestamp(seconds: i64, nanoseconds: i64) -> Timestamp {
    Timestamp { seconds, nanoseconds: nanoseconds.try_into().unwrap_or(0) }
}

pub fn checksum(path: &Path, algorithm: Algorithm) -> io::Result<String> {
    let file = File::open(path)?;
    match algorithm {
        Algorithm::Sha1 => digest::<Sha1>(file),
        Algorithm::Sha224 => digest::<Sha224>(file),
        Algorithm::Sha256 => digest::<Sha256>(file),
        Algorithm::Sha384 => digest::<Sha384>(file),
        Algorithm::Sha512 => digest::<Sha512>(file),
    }
}

fn digest<D: Digest>(mut file: File) -> io::Result<String> {
    let (mut hasher, mut buffer) = (D::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hexadecimal(&hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

pub fn read(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    if offset > 0 {
        file.seek(SeekFrom::Start(offset))?;
    }
    let mut data = Vec::with_capacity(4096);
    file.take(Request::READ_LIMIT as u64).read_to_end(&mut data)?;
    Ok(data)
}

pub fn list(root: &Path, depth: u32, how: Inspect) -> io::Result<Vec<ListedFile>> {
    let mut walk = Walk {
        root,
        how,
        accounts: Accounts::default(),
        entries: Vec::new(),
        ancestors: Vec::new(),
    };
    let top = fs::metadata(root)?;
    walk.enter(Path::new(""), (top.dev(), top.ino()), depth)?;
    Ok(walk.entries)
}

struct Walk<'a> {
    root: &'a Path,
    how: Inspect,
    accounts: Accounts,
    entries: Vec<ListedFile>,
    /// Followed links can lead back to a folder above.
    ancestors: Vec<(u64, u64)>,
}

impl Walk<'_> {
    fn enter(&mut self, folder: &Path, identity: (u64, u64), depth: u32) -> io::Result<()> {
        if depth == 0 || self.ancestors.contains(&identity) {
            return Ok(());
        }
        let names = fs::read_dir(self.root.join(folder))?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        self.ancestors.push(identity);
        let visited = names.iter().try_for_each(|name| self.visit(&folder.join(name), depth));
        self.ancestors.pop();
        visited
    }

    fn visit(&mut self, relative: &Path, depth: u32) -> io::Result<()> {
        let path = self.root.join(relative);
        // A link that leads nowhere is listed as itself.
        let found = match inspect(&path, self.how, &mut self.accounts) {
            Ok(None) | Err(_) => inspect(&path, Inspect::default(), &mut self.accounts)?,
            Ok(found) => found,
        };
        let Some(metadata) = found else { return Ok(()) };
        let (index, kind, identity) =
            (self.entries.len(), metadata.kind, (metadata.device, metadata.inode));
        self.entries.push(ListedFile { path: text(relative), metadata, unreadable: false });
        if kind == FileKind::Directory {
            self.entries[index].unreadable = self.enter(relative, identity, depth - 1).is_err();
        }
        Ok(())
    }
}

pub fn space(path: &Path) -> io::Result<Space> {
    let found = rustix::fs::statvfs(path)?;
    Ok(Space {
        block_size: found.f_bsize,
        fragment_size: found.f_frsize,
        blocks: found.f_blocks,
        blocks_free: found.f_bfree,
        blocks_available: found.f_bavail,
        inodes: found.f_files,
        inodes_free: found.f_ffree,
        inodes_available: found.f_favail,
    })
}
