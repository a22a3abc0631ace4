//! Paths on a node, as text. A trailing slash means something there, and `Path` would drop it.

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None => ".",
    }
}

/// An absolute `name` replaces `folder`.
pub fn join(folder: &str, name: &str) -> String {
    if name.starts_with('/') {
        return name.to_owned();
    }
    format!("{}/{name}", folder.strip_suffix('/').unwrap_or(folder))
}

/// Keeps a program from reading the path as an option.
pub fn as_operand(path: &str) -> String {
    join(".", path)
}
