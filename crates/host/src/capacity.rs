//! How many sessions the limit of open files allows.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Three pipes, and the log of the task that is running.
const FILES_A_SESSION: u64 = 4;

/// A quarter of the hard limit is left for logins under way, and for all else.
pub fn most_sessions() -> usize {
    let files = getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX);
    usize::try_from(files / 4 * 3 / FILES_A_SESSION).unwrap_or(usize::MAX).max(1)
}

/// Raises the soft limit only when needed, because local commands inherit it.
pub fn allow_sessions(count: usize) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let ample = count as u64 * FILES_A_SESSION * 4;
    if current.is_some_and(|current| current < ample) {
        let current = Some((ample * 2).min(maximum.unwrap_or(u64::MAX)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}
