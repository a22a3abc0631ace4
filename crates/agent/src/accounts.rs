//! Names from the files in `/etc`, or else from `getent`. In a static program, glibc's own lookups crash on any
//! other source of names.

use std::collections::HashMap;
use std::fs;
use std::process::{Command, Stdio};

use refit_agent::protocol::{Account, Group};

/// Remembers its answers, so it serves only until something may have changed.
#[derive(Default)]
pub struct Accounts {
    users: HashMap<String, Option<Account>>,
    groups: HashMap<String, Option<Group>>,
}

impl Accounts {
    pub fn user(&mut self, key: &str) -> Option<Account> {
        self.users
            .entry(key.to_owned())
            .or_insert_with(|| Account::parse(&find("passwd", key)?))
            .clone()
    }

    pub fn group(&mut self, key: &str) -> Option<Group> {
        self.groups
            .entry(key.to_owned())
            .or_insert_with(|| Group::parse(&find("group", key)?))
            .clone()
    }
}

/// The line for a name, or for a number.
fn find(database: &str, key: &str) -> Option<String> {
    let file = fs::read(format!("/etc/{database}")).unwrap_or_default();
    let column = if key.parse::<u32>().is_ok() { 2 } else { 0 };
    let text = String::from_utf8_lossy(&file);
    let local =
        text.lines().find(|line| line.split(':').nth(column) == Some(key)).map(str::to_owned);
    local.or_else(|| getent(database, key)?.lines().next().map(str::to_owned))
}

pub fn getent(database: &str, key: &str) -> Option<String> {
    if key.starts_with('-') {
        return None;
    }
    let output = Command::new("getent").args([database, key]).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
