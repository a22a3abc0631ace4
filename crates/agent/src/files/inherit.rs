//! What a staged file takes from the file that it replaces or copies: owner, mode, ACL and extended attributes.
//!
//! At no step is the staged file more open than it ends up.

use std::ffi::CStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use refit_agent::protocol::Attributes;
use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, futimens, getxattr, listxattr};
use rustix::io::Errno;

use super::change::timestamps;
use crate::session::UMASK;

const ACL: &CStr = c"system.posix_acl_access";
const LABEL: &CStr = c"security.selinux";
/// Vouches for the content.
const IMA: &CStr = c"security.ima";
/// Vouches for the inode.
const EVM: &CStr = c"security.evm";
/// Linux allows no longer value or list of names.
const LONGEST: usize = 64 << 10;

pub struct Old<'a> {
    path: &'a Path,
    mode: u32,
    uid: u32,
    gid: u32,
    left_out: &'static [&'static CStr],
}

impl<'a> Old<'a> {
    /// Only a regular file has anything to pass on.
    pub fn at(path: &'a Path, through_link: bool) -> Option<Self> {
        let is_link = path.is_symlink();
        let found =
            fs::metadata(path).ok().filter(|it| it.is_file() && (through_link || !is_link))?;
        let mode = found.mode() & if is_link { 0o7775 } else { 0o7777 };
        Some(Self { path, mode, uid: found.uid(), gid: found.gid(), left_out: &[IMA] })
    }

    /// An SELinux label goes with the folder.
    pub fn copied(path: &'a Path, found: &Metadata, is_in_same_folder: bool) -> Self {
        let left_out: &[_] = if is_in_same_folder { &[] } else { &[LABEL] };
        Self { path, mode: found.mode() & 0o7777, uid: found.uid(), gid: found.gid(), left_out }
    }
}

/// `source` adds its extended attributes, and its ACL if there is no old file.
pub fn inherit(
    staged: &File,
    old: Option<&Old<'_>>,
    source: Option<&Path>,
    wanted: Attributes,
) -> io::Result<()> {
    // Setting an extended attribute takes write access, which a validation may have taken away.
    let _ = staged.set_permissions(Permissions::from_mode(0o600));
    if let Some(old) = old {
        // As far as the account may. It comes first, because it clears capabilities.
        let _ = fchown(staged, Some(old.uid), Some(old.gid))
            .or_else(|_| fchown(staged, None, Some(old.gid)));
        copy_extended(old.path, staged, old.left_out)?;
    }
    if wanted.uid.is_some() || wanted.gid.is_some() {
        fchown(staged, wanted.uid, wanted.gid)?;
    }
    if let Some(source) = source {
        copy_extended(source, staged, &[LABEL])?;
    }
    let mut acl = old.map(|old| old.path).or(source).and_then(|path| read(path, ACL)).map(Acl);
    let mode = match (wanted.mode, old) {
        (Some(mode), _) => mode,
        (None, None) => 0o666 & !*UMASK,
        (None, Some(old)) => {
            kept_mode(old, &staged.metadata()?, wanted.gid.is_some(), acl.as_mut())
        }
    };
    match acl {
        Some(acl) => write(staged, ACL, &acl.with_mode(mode))?,
        // What the folder's default ACL gave it.
        None if old.is_some() => match fremovexattr(staged, ACL) {
            Err(Errno::NODATA | Errno::NOTSUP) => {}
            removed => removed?,
        },
        None => {}
    }
    staged.set_permissions(Permissions::from_mode(mode))?;
    timestamps(wanted).map_or(Ok(()), |times| Ok(futimens(staged, &times)?))
}

/// The old mode, less what it would give to an owner or group that did not have it.
fn kept_mode(old: &Old<'_>, now: &Metadata, is_group_chosen: bool, acl: Option<&mut Acl>) -> u32 {
    let mut mode = old.mode;
    if (now.uid(), now.gid()) != (old.uid, old.gid) {
        mode &= if mode & 0o010 == 0 { !0o4000 } else { !0o6000 };
    }
    if now.gid() != old.gid && !is_group_chosen {
        let others = mode & 0o7;
        match acl {
            Some(acl) => acl.change(Acl::GROUP, |rights| rights & others),
            None => mode &= !0o070 | others << 3,
        }
    }
    mode
}

fn copy_extended(from: &Path, to: &File, left_out: &[&CStr]) -> io::Result<()> {
    let mut names = vec![0_u8; LONGEST];
    let length = listxattr(from, &mut names[..]).unwrap_or(0);
    let names = names[..length].split_inclusive(|byte| *byte == 0);
    names
        .flat_map(CStr::from_bytes_with_nul)
        .filter(|name| ![ACL, EVM].contains(name) && !left_out.contains(name))
        .try_for_each(|name| read(from, name).map_or(Ok(()), |value| write(to, name, &value)))
}

fn read(path: &Path, name: &CStr) -> Option<Vec<u8>> {
    let mut value = vec![0_u8; LONGEST];
    let length = getxattr(path, name, &mut value[..]).ok()?;
    value.truncate(length);
    Some(value)
}

/// The file system may have no place for it, and some take a privilege. Any other failure stops the write.
fn write(file: &File, name: &CStr, value: &[u8]) -> io::Result<()> {
    match fsetxattr(file, name, value, XattrFlags::empty()) {
        Err(Errno::NOTSUP) => Ok(()),
        Err(Errno::PERM | Errno::ACCESS | Errno::INVAL) if name != ACL => Ok(()),
        written => Ok(written?),
    }
}

/// As the kernel stores it: a version of four bytes, then entries of a tag, rights and an id, in 2, 2 and 4 bytes.
struct Acl(Vec<u8>);

impl Acl {
    const OWNER: u8 = 0x01;
    const GROUP: u8 = 0x04;
    const MASK: u8 = 0x10;
    const OTHERS: u8 = 0x20;

    fn change(&mut self, tag: u8, rights: impl Fn(u32) -> u32) {
        let entries = self.0.get_mut(4..).unwrap_or_default().as_chunks_mut::<8>().0;
        for entry in entries.iter_mut().filter(|entry| entry[0] == tag) {
            entry[2] = (rights(entry[2].into()) & 0o7) as u8;
        }
    }

    /// Setting an ACL also sets the mode.
    fn with_mode(mut self, mode: u32) -> Vec<u8> {
        for (tag, shift) in [(Self::OWNER, 6), (Self::MASK, 3), (Self::OTHERS, 0)] {
            self.change(tag, |_| mode >> shift);
        }
        self.0
    }
}
