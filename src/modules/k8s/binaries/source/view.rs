//! A private copy of a node's package sources, with Kubernetes pointed at one minor.
//!
//! Every hop can be looked at, downloaded and installed through one, whatever the node's own
//! repository says, and a broken repository of something else does not get in the way.

use super::manager::{ALL, Manager, OURS};
use super::repository::{SourceFile, Switched};
use crate::host::{Attributes, Host, HostError};
use crate::modules::k8s::binaries::node::executable;

pub fn write(
    host: &dyn Host,
    manager: Manager,
    view: &str,
    files: &[SourceFile],
    ours: &Switched,
) -> Result<(), HostError> {
    for sources in [OURS, ALL] {
        if host.stat(&format!("{view}/{sources}"))?.is_some() {
            host.remove(&format!("{view}/{sources}"), true)?;
        }
    }
    for folder in [OURS, ALL, "lists/partial", "cache/archives/partial"] {
        host.make_directory(&format!("{view}/{folder}"), executable())?;
    }
    // A source may hold a password.
    let private = Attributes { mode: Some(0o600), ..Attributes::default() };
    let entry =
        if manager == Manager::Dnf { without_excludes(&ours.entry) } else { ours.entry.clone() };
    host.write(&format!("{view}/{OURS}/kubernetes.{}", ours.file.extension()), &*entry, private)?;
    let ours = SourceFile {
        path: ours.file.path.clone(),
        text: ours.file.text.replace(&ours.entry, &entry),
    };
    for (index, file) in
        files.iter().filter(|file| file.path != ours.path).chain([&ours]).enumerate()
    {
        host.write(&format!("{view}/{ALL}/{index:03}.{}", file.extension()), &*file.text, private)?;
    }
    Ok(())
}

fn without_excludes(entry: &str) -> String {
    entry.split_inclusive('\n').filter(|line| !line.starts_with("exclude")).collect()
}

/// Lets apt resolve dependencies from the node's other repositories, without refreshing them.
pub fn borrow_apt_lists(host: &dyn Host, view: &str) -> Result<(), HostError> {
    for list in host.glob("/var/lib/apt/lists/*_*")? {
        let link = format!("{view}/lists/{}", list.rsplit('/').next().unwrap_or_default());
        if host.lstat(&link)?.is_none() {
            host.link(&list, &link, false)?;
        }
    }
    Ok(())
}
