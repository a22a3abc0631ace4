//! A private copy of a node's package sources, with Kubernetes pointed at one minor.
//!
//! Every hop can be looked at, downloaded and installed through one, whatever the node's own
//! repository says, and a broken repository of something else does not get in the way.

use refit_host::{Attributes, Host, HostError};

use super::manager::{ALL, HEADING, Manager, OURS, UNLOCKED};
use super::repository::{SourceFile, Switched};
use crate::modules::binaries::node::executable;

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
    let entry = match (manager, ours.entry.split_once(']')) {
        (Manager::Dnf, _) => without_excludes(&ours.entry),
        (Manager::Zypper, Some((_, settings))) => format!("{HEADING}{settings}"),
        _ => ours.entry.clone(),
    };
    host.write(&format!("{view}/{OURS}/kubernetes.{}", ours.file.extension()), &*entry, private())?;
    let ours = SourceFile {
        path: ours.file.path.clone(),
        text: ours.file.text.replace(&ours.entry, &entry),
    };
    if manager == Manager::Zypper {
        // zypper resolves nothing past a lock, not even to download.
        let settings = format!("{}\n[main]\nlocksfile.apply = false\n", zypp_settings(host)?);
        host.write(&format!("{view}/{UNLOCKED}"), settings, private())?;
    }
    let others = files.iter().filter(|file| file.path != ours.path);
    write_sources(host, &format!("{view}/{ALL}"), others.chain([&ours]))
}

pub fn write_sources<'a>(
    host: &dyn Host,
    folder: &str,
    files: impl IntoIterator<Item = &'a SourceFile>,
) -> Result<(), HostError> {
    for (index, file) in files.into_iter().enumerate() {
        host.write(&format!("{folder}/{index:03}.{}", file.extension()), &*file.text, private())?;
    }
    Ok(())
}

/// A source may hold a password.
fn private() -> Attributes {
    Attributes { mode: Some(0o600), ..Attributes::default() }
}

/// All of the node's settings for zypper, as one file.
pub fn zypp_settings(host: &dyn Host) -> Result<String, HostError> {
    let own = "/etc/zypp/zypp.conf";
    let main = if host.stat(own)?.is_some() { own } else { "/usr/etc/zypp/zypp.conf" };
    let mut parts = Vec::new();
    for pattern in [main, "/usr/etc/zypp/zypp.conf.d/*.conf", "/etc/zypp/zypp.conf.d/*.conf"] {
        for path in host.glob(pattern)? {
            parts.push(String::from_utf8_lossy(&host.read(&path)?).into_owned());
        }
    }
    Ok(parts.join("\n"))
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
