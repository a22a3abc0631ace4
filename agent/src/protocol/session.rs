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
