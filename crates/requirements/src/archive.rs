//! Unpacks an untrusted tar archive.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use super::tree;

const MAX_BYTES: u64 = 2 << 30;

/// Nothing is written through a link, or outside `folder`.
pub fn unpack(archive: &Path, folder: &Path) -> io::Result<()> {
    let mut file = BufReader::new(File::open(archive)?);
    let start = file.fill_buf()?;
    let (is_gzip, is_tar) =
        (start.starts_with(&[0x1f, 0x8b]), start.get(257..262) == Some(b"ustar"));
    let stream: Box<dyn Read> = match () {
        () if is_gzip => Box::new(MultiGzDecoder::new(file)),
        () if is_tar => Box::new(file),
        () => return Err(io::Error::other("it is no tar or tar.gz archive")),
    };
    fs::create_dir_all(folder)?;
    let (mut archive, mut bytes) = (tar::Archive::new(stream), 0_u64);
    for entry in archive.entries()? {
        let mut entry = entry?;
        bytes = bytes.saturating_add(entry.size()).saturating_add(512);
        if bytes > MAX_BYTES {
            return Err(io::Error::other("it unpacks to more than 2 GiB"));
        }
        let (kind, name) = (entry.header().entry_type(), entry.path()?.into_owned());
        if kind == EntryType::XGlobalHeader {
            continue;
        }
        let path = inside(folder, &name)?;
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        let is_program = entry.header().mode()? & 0o100 != 0;
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        match kind {
            EntryType::Directory => fs::create_dir_all(path)?,
            EntryType::Regular => tree::create(&path, is_program, &mut entry)?,
            EntryType::Symlink => symlink(target, path)?,
            EntryType::Link => fs::hard_link(inside(folder, &target)?, path)?,
            _ => return Err(io::Error::other(format!("{} is not a plain file", name.display()))),
        }
    }
    // Unlike gzip, a plain tar that was cut between two members reads without an error. A whole one
    // ends with two empty blocks, and `entries` has read only the first.
    if !is_gzip && archive.into_inner().read_exact(&mut [0; 512]).is_err() {
        return Err(io::Error::other("it is cut short"));
    }
    Ok(())
}

fn inside(folder: &Path, name: &Path) -> io::Result<PathBuf> {
    let mut path = folder.to_owned();
    for part in name.components() {
        path.push(part);
        if !matches!(part, Component::Normal(_) | Component::CurDir) || path.is_symlink() {
            return Err(io::Error::other(format!("{} leads out of its folder", name.display())));
        }
    }
    Ok(path)
}
