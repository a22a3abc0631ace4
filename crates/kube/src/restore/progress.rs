//! What each machine remembers of a restore.

use refit_host::Attributes;
use serde::{Deserialize, Serialize};

use super::{Attempt, Binaries, EtcdMember};
use crate::{KubeError, Machine};

const FOLDER: &str = "/var/lib/refit";
const PATH: &str = "/var/lib/refit/restore.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Prepared,
    Stopped,
    Replaced,
    Done,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub attempt: Attempt,
    /// The last run to have begun here. Any other stops at its next step.
    pub run: String,
    pub stage: Stage,
    /// An interrupted install may leave a binary right and its package wrong.
    pub binaries: Binaries,
    /// Whether etcd's revision was moved past all that its clients have seen.
    pub is_bumped: bool,
    /// The machine's member of an external etcd, as it was found before it was stopped.
    pub external: Option<EtcdMember>,
}

impl Progress {
    pub fn load(machine: &Machine) -> Result<Option<Self>, KubeError> {
        let parsed = machine.read(PATH)?.map(|text| serde_json::from_str(&text)).transpose();
        parsed.map_err(|error| {
            let reason = format!("{error}; remove it to begin the restore anew");
            KubeError::unreadable(format!("{PATH} on {}", machine.name), reason)
        })
    }

    pub fn save(&self, machine: &Machine) -> Result<(), KubeError> {
        machine.host.make_directory(FOLDER, Attributes::with_mode(0o755))?;
        Ok(machine.host.write(
            PATH,
            format!("{:#}\n", serde_json::json!(self)),
            Attributes::with_mode(0o600),
        )?)
    }
}

/// The attempt that the control planes are in the midst of, if it is the one that is wanted.
///
/// In any doubt there is none: beginning anew is always safe, and a mix of two attempts never is.
pub fn to_resume<'a>(found: &[Option<&'a Progress>], wanted: &Attempt) -> Option<&'a Attempt> {
    let all: Vec<&Progress> = found.iter().copied().collect::<Option<_>>()?;
    let begun = &all.first().copied()?.attempt;
    let is_open = all.iter().any(|progress| progress.stage > Stage::Prepared)
        && all.iter().any(|progress| progress.stage < Stage::Done);
    let is_wanted =
        *begun == Attempt { started: begun.started, nonce: begun.nonce.clone(), ..wanted.clone() };
    (is_open && is_wanted && all.iter().all(|progress| progress.attempt == *begun)).then_some(begun)
}

#[cfg(test)]
mod tests {
    use chrono::DateTime;

    use super::Stage::{Done, Prepared, Replaced, Stopped};
    use super::*;

    fn attempt(members: &str, started: i64) -> Attempt {
        let started = DateTime::from_timestamp(started, 0).unwrap();
        Attempt {
            backup: "b".into(),
            snapshot: "s".into(),
            members: members.into(),
            started,
            nonce: None,
        }
    }

    fn resumes(found: &[Option<(Stage, i64)>], members: &str) -> bool {
        let progress = |(stage, started)| Progress {
            attempt: attempt("a,b", started),
            run: String::new(),
            stage,
            binaries: Binaries::new(),
            is_bumped: false,
            external: None,
        };
        let found: Vec<_> = found.iter().map(|one| one.map(progress)).collect();
        let found: Vec<_> = found.iter().map(Option::as_ref).collect();
        to_resume(&found, &attempt(members, 9)).is_some()
    }

    #[test]
    fn resumes_only_what_all_members_are_in_the_midst_of() {
        assert!(resumes(&[Some((Prepared, 1)), Some((Stopped, 1))], "a,b"));
        assert!(resumes(&[Some((Done, 1)), Some((Replaced, 1))], "a,b"));
        assert!(!resumes(&[Some((Prepared, 1)), Some((Prepared, 1))], "a,b"));
        assert!(!resumes(&[Some((Done, 1)), Some((Done, 1))], "a,b"));
        assert!(!resumes(&[Some((Replaced, 1)), None], "a,b"));
        assert!(!resumes(&[Some((Replaced, 1)), Some((Prepared, 2))], "a,b"));
        assert!(!resumes(&[Some((Replaced, 1))], "a"));
    }
}
