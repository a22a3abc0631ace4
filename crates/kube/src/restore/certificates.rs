//! The certificates in a backup: whose they are, and whether they have outlived it.

use chrono::{TimeDelta, Utc};

use crate::backup::Archive;
use crate::certificate::{all_in, expiry};
use crate::{KubeError, Machine};

/// Whether the archive holds an authority that a machine trusts, if that still trusts any.
pub fn is_of_cluster(archive: &Archive, trusted: &[Vec<u8>]) -> bool {
    let authorities = archive.files().filter(|(path, _)| path.ends_with("/ca.crt"));
    trusted.is_empty()
        || authorities.flat_map(|(_, pem)| all_in(pem)).any(|held| trusted.contains(&held))
}

/// The archive's certificates and kubeconfigs that would not last a day.
#[derive(Default)]
pub struct Expired {
    /// Those that the node has renewed since, as an upgrade does, with their keys.
    pub renewed: Vec<String>,
    pub for_good: Vec<String>,
}

pub fn expired(archive: &Archive, machine: &Machine) -> Result<Expired, KubeError> {
    let (tomorrow, mut expired) = (Utc::now() + TimeDelta::days(1), Expired::default());
    for (path, content) in archive.files() {
        let Some(end) = expiry(content).filter(|end| *end < tomorrow) else { continue };
        if machine.read(path)?.as_deref().and_then(expiry) > Some(end) {
            expired.renewed.push(path.to_owned());
            expired.renewed.extend(path.strip_suffix(".crt").map(|stem| format!("{stem}.key")));
        } else {
            expired.for_good.push(path.to_owned());
        }
    }
    Ok(expired)
}
