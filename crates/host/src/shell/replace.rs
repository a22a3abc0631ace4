//! Turns a write into a call of `replace.sh`.

use std::io;

use refit_agent::protocol::LOCKED;

use super::Shell;
use super::files::{beside, word, words};
use crate::backend::Fault;
use crate::{Expected, FileError, NewContent, Replacement, Reply};

pub fn replace(shell: &Shell, how: &Replacement) -> Result<Reply, Fault> {
    let path = word(&how.path);
    let commit = |staged: &str| {
        let new_mode = 0o666 & !shell.session.umask;
        format!("r_commit {staged} {path} {new_mode:o} {}", words(&how.attributes))
    };
    let (call, input) = match &how.content {
        NewContent::Bytes(data) => {
            let staged = word(&beside(shell, &how.path));
            (format!("r_stage {staged} {} && {}", data.len(), commit(&staged)), &data[..])
        }
        NewContent::Staged(staged) => (commit(&word(staged)), &[][..]),
        NewContent::Nothing => {
            (format!("[ ! -e {path} ] || r_if_expected {path} rm -f {path}"), &[][..])
        }
    };
    let called = shell.wire.call(&format!("{}\n{call}", variables(how)), input)?;
    // These two codes are how `replace.sh` reports the faults that have no error number.
    match called.failure() {
        Some("outdated") => Err(FileError::outdated(&how.path).into()),
        Some("locked") => Err(FileError::new(&how.path, &io::Error::other(LOCKED)).into()),
        _ => Ok(called.about(&how.path).map(|_| Reply::Done)?),
    }
}

fn variables(how: &Replacement) -> String {
    let expected = match &how.expected {
        Expected::Anything => String::new(),
        Expected::Absent => "absent".into(),
        Expected::Sha1(sum) => word(sum),
    };
    let flag = |is_set| if is_set { "1" } else { "" };
    format!(
        "r_expected={expected} r_patience={} r_source={} r_through_link={} r_unsafe_writes={}",
        how.expected.patience().as_secs(),
        how.source.as_deref().map(word).unwrap_or_default(),
        flag(how.through_link),
        flag(how.unsafe_writes),
    )
}
