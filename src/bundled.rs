//! The playbooks and roles that ship inside the binary.
//!
//! They are written out once for each version of their content, so that they are files like any others.

use std::path::{Path, PathBuf};
use std::{fs, io};

use include_dir::{Dir, DirEntry, include_dir};
use refit_record::{create_private_folders, state_dir};
use refit_value::source::Diagnostic;
use sha2::{Digest, Sha256};

static PARTS: [(&str, Dir<'_>); 2] = [
    ("playbooks", include_dir!("$CARGO_MANIFEST_DIR/playbooks")),
    ("roles", include_dir!("$CARGO_MANIFEST_DIR/roles")),
];

/// The folder that holds `playbooks/` and `roles/`.
pub fn folder() -> Result<PathBuf, Diagnostic> {
    let mut hash = Sha256::new();
    PARTS.iter().for_each(|(_, dir)| fingerprint(dir, &mut hash));
    let parent = state_dir()?.join("bundled");
    let folder = parent.join(hex::encode(&hash.finalize()[..8]));
    // Another run may be writing the same folder, and may win.
    match if folder.is_dir() { Ok(()) } else { write(&parent, &folder) } {
        Err(error) if !folder.is_dir() => {
            let message =
                format!("cannot write the bundled playbooks to {}: {error}", parent.display());
            Err(Diagnostic::invalid(message)
                .help("set REFIT_STATE_DIR to a folder that you can write to"))
        }
        _ => Ok(std::path::absolute(&folder).unwrap_or(folder)),
    }
}

pub fn has_playbook(name: &str) -> bool {
    let (_, playbooks) = &PARTS[0];
    playbooks.files().any(|file| file.path().as_os_str() == format!("{name}.yml").as_str())
}

fn fingerprint(dir: &Dir<'_>, hash: &mut Sha256) {
    for entry in dir.entries() {
        hash.update(entry.path().as_os_str().as_encoded_bytes());
        match entry {
            DirEntry::Dir(dir) => fingerprint(dir, hash),
            DirEntry::File(file) => hash.update(file.contents()),
        }
    }
}

fn write(parent: &Path, folder: &Path) -> io::Result<()> {
    create_private_folders(parent)?;
    let staging = tempfile::tempdir_in(parent)?;
    extract(staging.path())?;
    fs::rename(staging.path(), folder)
}

/// Writes `playbooks/` and `roles/` into `folder`.
pub fn extract(folder: &Path) -> io::Result<()> {
    for (name, dir) in &PARTS {
        fs::create_dir(folder.join(name))?;
        dir.extract(folder.join(name))?;
    }
    Ok(())
}
