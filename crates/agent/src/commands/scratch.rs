//! Where a command runs if its account cannot read the agent's folder, as after sudo from a private home.

use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use rustix::fs::{Access, access};

use crate::session;

/// An empty folder that goes when the command has ended, as Ansible's does.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn if_needed() -> io::Result<Option<Self>> {
        let is_readable = |path| access(&path, Access::READ_OK | Access::EXEC_OK).is_ok();
        let Some(folder) = session::FOLDER.get() else { return Ok(None) };
        if env::current_dir().is_ok_and(|path: PathBuf| is_readable(path)) {
            return Ok(None);
        }
        let path = folder.join(format!("work-{:016x}", RandomState::new().hash_one(0)));
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        Ok(Some(Self(path)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
