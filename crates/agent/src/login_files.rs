//! Notices when a new login or sudo might give the account something other than what this process got.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use refit_agent::protocol::LOGIN_FILES;

static AT_LOGIN: LazyLock<u64> = LazyLock::new(fingerprint);

pub fn remember() {
    LazyLock::force(&AT_LOGIN);
}

pub fn have_changed() -> bool {
    fingerprint() != *AT_LOGIN
}

fn fingerprint() -> u64 {
    let mut hasher = DefaultHasher::new();
    let mut add = |path: &Path| {
        let found = fs::metadata(path).ok();
        found
            .as_ref()
            .map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()))
            .hash(&mut hasher);
        found.is_some_and(|it| it.is_dir())
    };
    for path in LOGIN_FILES.map(Path::new) {
        if add(path) {
            for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                add(&entry.path());
            }
        }
    }
    hasher.finish()
}
