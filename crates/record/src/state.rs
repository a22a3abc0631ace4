//! Where runs are kept, and how they stay private.

use std::env;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{self, Path, PathBuf};

use refit_value::source::Diagnostic;

/// The folder inside the state folder that has a folder for each run.
pub const RUNS: &str = "runs";

/// `REFIT_STATE_DIR`, by default `$XDG_STATE_HOME/refit` or `~/.local/state/refit`.
pub fn state_dir() -> Result<PathBuf, Diagnostic> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let xdg = || variable("XDG_STATE_HOME").filter(|path| path.is_absolute());
    let home = || Some(env::home_dir()?.join(".local/state"));
    variable("REFIT_STATE_DIR")
        .or_else(|| Some(xdg().or_else(home)?.join("refit")))
        .and_then(|path| path::absolute(path).ok())
        .ok_or_else(|| {
            Diagnostic::invalid("there is no home folder to keep runs in")
                .help("set REFIT_STATE_DIR")
        })
}

pub fn create_private_folders(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn create_private_file(path: &Path) -> io::Result<File> {
    appending().create_new(true).open(path)
}

pub fn overwrite_private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)
}

pub fn appending() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.append(true).mode(0o600);
    options
}
