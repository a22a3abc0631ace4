//! `~` and `$VARIABLE`, as the jump host sees them.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Expands `~` and `$VARIABLE`, starts a relative path at `base`, and resolves `.` and `..`.
pub fn expand_path(text: &str, base: &Path) -> PathBuf {
    normalise(&base.join(expand_user(&expand_variables(text, |name| std::env::var(name).ok()))))
}

/// Resolves `.` and `..` without looking at any file, as Python's `os.path.normpath` does.
pub fn normalise(path: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    // POSIX lets exactly two leading slashes have a meaning of their own, so Python keeps them.
    let slashes = path.as_os_str().as_encoded_bytes().iter().take_while(|byte| **byte == b'/');
    match slashes.count() {
        2 => Path::new("//").join(PathBuf::from_iter(&parts[1..])),
        _ if parts.is_empty() => ".".into(),
        _ => PathBuf::from_iter(parts),
    }
}

/// Replaces `$NAME` and `${NAME}`, and leaves unknown ones as written.
pub fn expand_variables(text: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$(?:([A-Za-z0-9_]+)|\{([^}]*)\})").expect("the pattern is a constant")
    });
    if !text.contains('$') {
        return text.to_owned();
    }
    let value = |found: &Captures| {
        let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
        lookup(name).unwrap_or_else(|| found[0].into())
    };
    VARIABLE.replace_all(text, value).into_owned()
}

/// Replaces a leading `~` or `~account`, and leaves that of an unknown account as written.
pub fn expand_user(path: &str) -> String {
    let Some(named) = path.strip_prefix('~') else { return path.to_owned() };
    let (user, rest) = named.split_at(named.find('/').unwrap_or(named.len()));
    let home = match user {
        "" => std::env::home_dir().map(|home| home.to_string_lossy().into_owned()),
        _ => home_of(user),
    };
    match home {
        Some(home) if rest.is_empty() => home,
        Some(home) => format!("{}{rest}", home.trim_end_matches('/')),
        None => path.to_owned(),
    }
}

/// The columns of /etc/passwd.
const NAME: usize = 0;
const UID: usize = 2;
const HOME: usize = 5;

fn home_of(user: &str) -> Option<String> {
    account_field(HOME, (NAME, user))
}

pub fn account_name(uid: u32) -> Option<String> {
    account_field(NAME, (UID, &uid.to_string()))
}

fn account_field(wanted: usize, (known, value): (usize, &str)) -> Option<String> {
    let accounts = std::fs::read_to_string("/etc/passwd").ok()?;
    let account = accounts.lines().find(|line| line.split(':').nth(known) == Some(value))?;
    account.split(':').nth(wanted).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::expand_variables;

    #[test]
    fn known_variables_are_replaced_and_the_rest_kept() {
        let expanded = expand_variables("$A/${A}x $Ax ${B} $ ${A", |name| {
            (name == "A").then(|| "$A".to_owned())
        });
        assert_eq!(expanded, "$A/$Ax $Ax ${B} $ ${A");
    }
}
