//! Patterns and links in paths.

use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use glob::{MatchOptions, Pattern};

const MOST_LINKS: u32 = 40;

/// As a shell matches: `*` skips hidden names and `**` is no more than `*`.
pub fn glob(pattern: &str) -> Vec<String> {
    let mut found = vec![String::new()];
    for (index, part) in pattern.split('/').enumerate() {
        let separator = if index > 0 { "/" } else { "" };
        let folders = found.into_iter().map(|path| path + separator);
        let mut single = part.to_owned();
        while single.contains("**") {
            single = single.replace("**", "*");
        }
        found = match Pattern::new(&single).ok().filter(|_| part.contains(['*', '?', '['])) {
            Some(matcher) => folders.flat_map(|folder| matches(&folder, &matcher)).collect(),
            None => folders.map(|folder| folder + part).collect(),
        };
    }
    found.retain(|path| fs::symlink_metadata(path).is_ok());
    found.sort();
    found
}

fn matches(folder: &str, matcher: &Pattern) -> Vec<String> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let entries =
        fs::read_dir(if folder.is_empty() { "." } else { folder }).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names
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
