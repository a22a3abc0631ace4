//! Patterns and links in paths.

use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use glob::{MatchOptions, Pattern};

const MOST_LINKS: u32 = 40;

/// As a shell matches: `*` skips hidden names and `**` is no more than `*`.
pub fn glob(pattern: &str) -> Vec<String> {
    let mut found = candidates(pattern);
    found.retain(|path| fs::symlink_metadata(path).is_ok());
    found
}

/// What [`glob`] gives, and paths whose last, literal parts turn out not to exist.
pub fn candidates(pattern: &str) -> Vec<String> {
    let (mut found, last) = (vec![String::new()], pattern.matches('/').count());
    for (index, part) in pattern.split('/').enumerate() {
        let separator = if index > 0 { "/" } else { "" };
        let folders = found.into_iter().map(|path| path + separator);
        let mut single = part.to_owned();
        while single.contains("**") {
            single = single.replace("**", "*");
        }
        found = match Pattern::new(&single).ok().filter(|_| part.contains(['*', '?', '['])) {
            Some(matcher) => {
                folders.flat_map(|folder| matches(&folder, &matcher, index < last)).collect()
            }
            None => folders.map(|folder| folder + part).collect(),
        };
    }
    found.sort();
    found
}

fn matches(folder: &str, matcher: &Pattern, must_hold_more: bool) -> Vec<String> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let entries =
        fs::read_dir(if folder.is_empty() { "." } else { folder }).into_iter().flatten().flatten();
    // The listing tells the kind for free, and most of what /sys holds is files.
    entries
        .filter(|entry| !(must_hold_more && entry.file_type().is_ok_and(|kind| kind.is_file())))
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| matcher.matches_with(name, options))
        .map(|name| format!("{folder}{name}"))
        .collect()
}

pub fn real(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = if path.is_absolute() { PathBuf::new() } else { env::current_dir()? };
    resolve(&mut resolved, path, &mut 0);
    Ok(resolved)
}

fn resolve(resolved: &mut PathBuf, path: &Path, links: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            component => {
                resolved.push(component);
                if *links < MOST_LINKS
                    && let Ok(target) = fs::read_link(&resolved)
                {
                    *links += 1;
                    resolved.pop();
                    resolve(resolved, &target, links);
                }
            }
        }
    }
}
