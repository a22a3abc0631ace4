//! Folders of files, copied and compared by content.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

/// The file in an installed folder that says where it came from.
pub const RECEIPT: &str = ".refit-install.json";
const LEFT_OUT: [&str; 3] = [".git", "__pycache__", RECEIPT];

enum TreeFile {
    Regular { is_program: bool },
    Link(PathBuf),
}

/// A SHA-256 of the names, contents, links and execute bits. Times, owners and empty folders do not count.
pub fn checksum(root: &Path) -> io::Result<String> {
    let mut hash = Sha256::new();
    for (path, entry) in entries(root, Path::new(""))? {
        let content = match entry {
            TreeFile::Link(target) => format!("link {}", target.display()),
            TreeFile::Regular { is_program } => {
                format!("{is_program} {}", file_checksum(&root.join(&path))?)
            }
        };
        for part in [path.as_os_str().as_encoded_bytes(), content.as_bytes()] {
            hash.update(part);
            hash.update([0]);
        }
    }
    Ok(hex::encode(hash.finalize()))
}

pub fn file_checksum(path: &Path) -> io::Result<String> {
    let (mut hash, mut file) = (Sha256::new(), BufReader::new(File::open(path)?));
    while let chunk @ [_, ..] = file.fill_buf()? {
        hash.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hex::encode(hash.finalize()))
}

/// Refuses a link that leads out of the tree.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let real_root = from.canonicalize()?;
    fs::create_dir_all(to)?;
    for (path, entry) in entries(from, Path::new(""))? {
        let (original, copy) = (from.join(&path), to.join(&path));
        fs::create_dir_all(copy.parent().unwrap_or(to))?;
        match entry {
            TreeFile::Regular { is_program } => create(&copy, is_program, File::open(original)?)?,
            TreeFile::Link(target) => {
                let escapes = original.canonicalize().is_ok_and(|it| !it.starts_with(&real_root));
                if escapes || climbs_out(&path.with_file_name(&target)) {
                    let why = format!("the link {} leads out of its folder", path.display());
                    return Err(io::Error::other(why));
                }
                symlink(target, copy)?;
            }
        }
    }
    Ok(())
}

pub fn create(path: &Path, is_program: bool, mut content: impl Read) -> io::Result<()> {
    let mode = if is_program { 0o755 } else { 0o644 };
    let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
    io::copy(&mut content, &mut file).map(drop)
}

/// What is in a folder, in order. Nothing if it cannot be listed.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

pub fn climbs_out(path: &Path) -> bool {
    let depth = path.components().try_fold(0_usize, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    depth.is_none()
}

fn entries(root: &Path, inside: &Path) -> io::Result<Vec<(PathBuf, TreeFile)>> {
    let mut listed = root.join(inside).read_dir()?.collect::<io::Result<Vec<_>>>()?;
    listed.retain(|entry| !LEFT_OUT.iter().any(|name| entry.file_name() == *name));
    listed.sort_by_key(fs::DirEntry::file_name);
    let mut all = Vec::new();
    for entry in listed {
        let (path, metadata) = (inside.join(entry.file_name()), entry.metadata()?);
        if metadata.is_dir() {
            all.extend(entries(root, &path)?);
        } else if metadata.is_symlink() {
            all.push((path, TreeFile::Link(entry.path().read_link()?)));
        } else if metadata.is_file() {
            all.push((
                path,
                TreeFile::Regular { is_program: metadata.permissions().mode() & 0o100 != 0 },
            ));
        } else {
            return Err(io::Error::other(format!("{} is not a plain file", path.display())));
        }
    }
    Ok(all)
}
