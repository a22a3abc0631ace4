//! Python's `os.path`, which works on text and differs from `std::path` at the edges.

use std::path::{Path, PathBuf};

pub fn basename(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn dirname(path: &str) -> &str {
    let head = &path[..path.len() - basename(path).len()];
    Some(head.trim_end_matches('/')).filter(|trimmed| !trimmed.is_empty()).unwrap_or(head)
}

pub fn split_extension(path: &str) -> (&str, &str) {
    let name = basename(path).trim_start_matches('.');
    path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot))
}

pub fn join(base: &str, part: &str) -> String {
    match base {
        _ if part.starts_with('/') => part.to_owned(),
        _ if base.is_empty() || base.ends_with('/') => format!("{base}{part}"),
        _ => format!("{base}/{part}"),
    }
}

pub fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

/// `os.path.normpath`.
pub fn normal(path: impl AsRef<Path>) -> String {
    refit_config::normalise(path.as_ref()).to_string_lossy().into_owned()
}

fn absolute(path: &str) -> String {
    normal(std::env::current_dir().unwrap_or_default().join(path))
}

/// Resolves links as far as the path exists.
pub fn real(path: &str) -> String {
    let whole = std::env::current_dir().unwrap_or_default().join(path);
    let resolve =
        |known: &Path| Some(known.canonicalize().ok()?.join(whole.strip_prefix(known).ok()?));
    normal(whole.ancestors().find_map(resolve).unwrap_or_default())
}

pub fn relative(path: &str, start: &str) -> String {
    let (path, start) = (absolute(path), absolute(start));
    let shared = components(&path).zip(components(&start)).take_while(|(a, b)| a == b).count();
    let up = components(&start).skip(shared).map(|_| "..");
    normal(up.chain(components(&path).skip(shared)).collect::<Vec<_>>().join("/"))
}

/// The regular files that a shell pattern names. As in Python, `*` skips hidden files.
pub fn glob_files(pattern: &str) -> Vec<PathBuf> {
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut pattern = pattern.to_owned();
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    let paths = glob::glob(&pattern).into_iter().flatten().flatten();
    let name_pattern = glob::Pattern::new(basename(&pattern)).unwrap_or_default();
    let is_wanted = |path: &PathBuf| {
        path.is_file() && name_pattern.matches_with(basename(&path.to_string_lossy()), options)
    };
    paths.filter(is_wanted).collect()
}
