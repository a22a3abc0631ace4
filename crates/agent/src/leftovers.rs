//! Finds what a session that was killed could not remove.

use std::path::{Path, PathBuf};
use std::{fs, process};

/// The entries named `NODE.PID` or `NODE.PID-ANYTHING` whose process has ended. The node's name is there because
/// several nodes may share a home folder.
pub fn of_dead_sessions(folder: &Path, node: &str) -> Vec<PathBuf> {
    let pid_in = |name: &str| {
        name.strip_prefix(node)?.strip_prefix('.')?.split('-').next()?.parse::<u32>().ok()
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let dead = entries.filter(|entry| {
        let pid = entry.file_name().to_str().and_then(pid_in);
        pid.is_some_and(|pid| pid == process::id() || has_ended(pid))
    });
    dead.map(|entry| entry.path()).collect()
}

/// A process that has ended and is not yet reaped has no root.
pub fn has_ended(pid: u32) -> bool {
    Path::new("/proc/self/root").exists() && !Path::new(&format!("/proc/{pid}/root")).exists()
}
