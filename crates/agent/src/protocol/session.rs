use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What an agent says about itself when it starts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Session {
    pub user: String,
    pub uid: u32,
    pub gid: u32,
    pub umask: u32,
    pub home: String,
    pub cwd: String,
    pub env: BTreeMap<String, String>,
    pub uname: Uname,
    /// refit's own folder, which only this account can open.
    pub folder: String,
    /// Changes when the node restarts.
    pub boot_id: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Uname {
    pub system: String,
    pub node: String,
    pub release: String,
    pub version: String,
    pub machine: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub comment: String,
    pub home: String,
    pub shell: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub gid: u32,
    pub members: Vec<String>,
}

impl Account {
    /// Reads a line of `/etc/passwd`.
    pub fn parse(line: &str) -> Option<Self> {
        let [name, _, uid, gid, comment, home, shell] = line.split(':').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (uid, gid) = (uid.parse().ok()?, gid.parse().ok()?);
        Some(Self {
            name: name.into(),
            uid,
            gid,
            comment: comment.into(),
            home: home.into(),
            shell: shell.into(),
        })
    }
}

impl Group {
    /// Reads a line of `/etc/group`.
    pub fn parse(line: &str) -> Option<Self> {
        let [name, _, gid, members] = line.split(':').collect::<Vec<_>>()[..] else { return None };
        let members =
            members.split(',').filter(|member| !member.is_empty()).map(Into::into).collect();
        Some(Self { name: name.into(), gid: gid.parse().ok()?, members })
    }
}
