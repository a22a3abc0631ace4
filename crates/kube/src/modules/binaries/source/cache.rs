//! The package files that apt, dnf or zypper has left below a folder.

use refit_host::{FileKind, Host, Inspect};

use crate::Version;

pub struct Cache(Vec<String>);

impl Cache {
    /// A folder that is not there holds none.
    pub fn below(host: &dyn Host, folder: &str) -> Self {
        let entries = host.list(folder, 6, Inspect::default()).unwrap_or_default();
        let whole = entries.into_iter().filter(|entry| {
            entry.metadata.kind == FileKind::File && !entry.path.contains("partial/")
        });
        Self(whole.map(|entry| format!("{folder}/{}", entry.path)).collect())
    }

    pub fn file(&self, name: &str, version: Version) -> Option<&str> {
        self.0
            .iter()
            .map(String::as_str)
            .filter(|path| release_in(path, name) == Some(version))
            .max()
    }

    pub fn has_all(&self, names: &[&str], version: Version) -> bool {
        names.iter().all(|name| self.file(name, version).is_some())
    }

    pub fn releases(&self, name: &str) -> impl Iterator<Item = Version> {
        self.0.iter().filter_map(move |path| release_in(path, name))
    }
}

/// From `kubeadm_1.33.4-1.1_amd64.deb` or `kubeadm-1.33.4-150500.1.1.x86_64.rpm`.
fn release_in(path: &str, name: &str) -> Option<Version> {
    let stem = path.strip_suffix(".deb").or_else(|| path.strip_suffix(".rpm"))?;
    let revision = stem.rsplit('/').next()?.strip_prefix(name)?.strip_prefix(['_', '-'])?;
    // apt escapes the colon of an epoch.
    revision.rsplit("%3a").next()?.split(['-', '+', '_']).next()?.parse().ok()
}
