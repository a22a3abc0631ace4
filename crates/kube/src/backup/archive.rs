//! A look into a backup's `files.tar.gz`.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use serde::de::DeserializeOwned;

use super::FILES;
use crate::KubeError;
use crate::api::from_yaml;
use crate::machine::MANIFESTS;
use crate::objects::Pod;

/// Manifests, certificates and kubeconfigs are far smaller.
const LONGEST_TEXT: u64 = 1 << 20;

/// The text of each entry, by its path on the node. That of a folder or a link is empty.
pub struct Archive(BTreeMap<String, String>);

impl Archive {
    pub fn unpack(packed: &[u8]) -> Result<Self, KubeError> {
        let mut archive = tar::Archive::new(GzDecoder::new(packed));
        let read = |entry: io::Result<tar::Entry<'_, _>>| {
            let (entry, mut bytes) = (entry?, Vec::new());
            let path = format!("/{}", entry.path()?.to_string_lossy().trim_end_matches('/'));
            entry.take(LONGEST_TEXT).read_to_end(&mut bytes)?;
            Ok((path, String::from_utf8_lossy(&bytes).into_owned()))
        };
        let entries: io::Result<_> = archive.entries().and_then(|all| all.map(read).collect());
        entries.map(Self).map_err(|error| KubeError::unreadable(FILES, error))
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// The entries that lie in no other.
    pub fn roots(&self) -> Vec<String> {
        let is_held = |folder: &Path| self.0.contains_key(&*folder.to_string_lossy());
        let is_root = |path: &&String| !Path::new(path).ancestors().skip(1).any(is_held);
        self.0.keys().filter(is_root).cloned().collect()
    }

    pub fn manifest(&self, component: &str) -> Result<Option<Pod>, KubeError> {
        self.manifest_as(component)
    }

    pub fn manifest_as<T: DeserializeOwned>(
        &self,
        component: &str,
    ) -> Result<Option<T>, KubeError> {
        let usual = format!("{MANIFESTS}/{component}.yaml");
        // Where /etc/kubernetes is a link, the files are under what it points to.
        let ending = format!("/manifests/{component}.yaml");
        let linked = || self.0.iter().filter(|(path, _)| path.ends_with(&ending));
        let found =
            (self.0.get_key_value(&usual)).or_else(|| linked().min_by_key(|(p, _)| p.len()));
        found.map(|(path, text)| from_yaml(&format!("{path} in {FILES}"), text)).transpose()
    }
}
