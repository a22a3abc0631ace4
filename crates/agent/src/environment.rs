//! Playbooks edit `/etc/environment` and expect the next task to see it, as a fresh login would.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

static AT_LOGIN: LazyLock<BTreeMap<String, String>> = LazyLock::new(read);

pub fn remember() {
    LazyLock::force(&AT_LOGIN);
}

/// Gives a command the edits made since the login, but for variables that the login set otherwise.
pub fn apply_edits(command: &mut Command) {
    let now = read();
    for name in AT_LOGIN.keys().chain(now.keys()) {
        let (before, after) = (AT_LOGIN.get(name), now.get(name));
        if before != after && env::var(name).ok().is_none_or(|value| before == Some(&value)) {
            match after {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

fn read() -> BTreeMap<String, String> {
    let text = fs::read_to_string("/etc/environment").unwrap_or_default();
    let assignments = text.lines().filter_map(|line| {
        let line = line.split('#').next()?.trim();
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
        let is_name = !name.is_empty()
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let unquoted = ['"', '\'']
            .into_iter()
            .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        is_name.then(|| (name.to_owned(), unquoted.unwrap_or(value).to_owned()))
    });
    assignments.collect()
}
