//! One file on disk for each command that refit has not acknowledged, named by the hash of its id.
//! It keeps a command from being started twice, even by another agent.
//!
//! The file starts as a symbolic link whose target is the name of the agent that runs the command:
//! making a link is atomic, and works on a full disk. If nobody collects the result, a regular file
//! that holds it replaces the link. Arguments, environment and input are never written.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::job::Job;
use crate::files::hexadecimal;

const STALE_AFTER: Duration = Duration::from_hours(7 * 24);

pub struct Spool {
    folder: PathBuf,
    owner: String,
}

/// What the spool holds for one command id.
pub enum SpoolState {
    Absent,
    /// This agent started the command.
    Ours,
    /// The agent of this name started it.
    Foreign(String),
    /// It has ended, and its result was written to disk.
    Finished(Job),
    Damaged,
}

impl Spool {
    pub fn new(parent: &Path, owner: String) -> Self {
        Self { folder: parent.join("spool"), owner }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.join(hexadecimal(&Sha256::digest(id)[..16]))
    }

    /// Marks the command as started by this agent. Returns false if the id is taken already.
    pub fn claim(&self, id: &str) -> io::Result<bool> {
        let mark = || symlink(&self.owner, self.path(id));
        let marked = mark().or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).and(mark())
            }
            _ => Err(error),
        });
        match marked {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            marked => marked.map(|()| true),
        }
    }

    pub fn read(&self, id: &str) -> SpoolState {
        let path = self.path(id);
        match fs::read_link(&path) {
            Ok(owner) if owner == Path::new(&self.owner) => SpoolState::Ours,
            Ok(owner) => SpoolState::Foreign(owner.to_string_lossy().into_owned()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => SpoolState::Absent,
            Err(_) => fs::read(path)
                .ok()
                .and_then(|bytes| Job::decode(&bytes))
                .map_or(SpoolState::Damaged, SpoolState::Finished),
        }
    }

    /// Writes a result out, unless it was acknowledged through another agent.
    pub fn store(&self, id: &str, job: &Job) -> io::Result<()> {
        if !matches!(self.read(id), SpoolState::Ours) {
            return Ok(());
        }
        let (path, bytes) = (self.path(id), job.encode()?);
        let partial = path.with_extension("partial");
        let file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&partial);
        let written = file.and_then(|mut file| file.write_all(&bytes));
        written
            .and_then(|()| fs::rename(&partial, path))
            .inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    pub fn remove(&self, id: &str) {
        let _ = fs::remove_file(self.path(id));
    }

    /// Removes spool files and the agents of other refit versions once they are a week old.
    pub fn remove_stale(&self) {
        let own = std::env::current_exe().unwrap_or_default();
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let agents = self.folder.parent().into_iter().flat_map(entries).filter(|entry| {
            let name = entry.file_name();
            name.as_encoded_bytes().starts_with(b"agent-") && own.file_name() != Some(&name)
        });
        for entry in entries(&self.folder).chain(agents) {
            let age = entry
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
                .and_then(|at| at.elapsed().ok());
            let in_use = || {
                fs::read_link(entry.path())
                    .is_ok_and(|owner| super::relay::is_alive(&owner.to_string_lossy()))
            };
            // A node of another architecture may share this folder, and be running its agent from it.
            let is_foreign =
                || elf_machine(&entry.path()).is_some_and(|it| Some(it) != elf_machine(&own));
            if age > Some(STALE_AFTER) && !in_use() && !is_foreign() {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// The header's `e_machine`, if the file is a program.
fn elf_machine(path: &Path) -> Option<[u8; 2]> {
    let mut header = [0; 20];
    File::open(path).ok()?.read_exact(&mut header).ok()?;
    header.starts_with(b"\x7fELF").then_some([header[18], header[19]])
}
