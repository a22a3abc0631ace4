use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Digest, Error};

pub const OCI_INDEX: &str = "application/vnd.oci.image.index.v1+json";
const OCI_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

/// The kinds that can be copied, as an `Accept` header.
pub const ACCEPTED: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json";

/// Registries need accept no larger manifest, says the distribution specification.
pub const MAX_SIZE: u64 = 4 << 20;

/// A pointer to a manifest or a blob.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    #[serde(default)]
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default, skip_serializing)]
    pub urls: Option<Vec<String>>,
    #[serde(default)]
    pub annotations: Option<BTreeMap<String, String>>,
}

impl Descriptor {
    /// Windows base layers are served from their own URLs, and are in no registry.
    fn is_foreign(&self) -> bool {
        self.urls.as_ref().is_some_and(|urls| !urls.is_empty())
            && ["foreign", "nondistributable"].iter().any(|word| self.media_type.contains(word))
    }
}

/// An index or an image manifest. Its bytes are kept, because its digest depends on them.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub bytes: Vec<u8>,
    pub digest: Digest,
    pub media_type: String,
    pub children: Vec<Descriptor>,
    pub blobs: Vec<Descriptor>,
    /// It also names layers that are not among `blobs`.
    pub has_foreign_layers: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    schema_version: u32,
    media_type: Option<String>,
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

impl Manifest {
    pub fn parse(bytes: Vec<u8>, expected: Option<&Digest>) -> Result<Self, Error> {
        let digest = match expected {
            Some(digest) => digest.check(&bytes).map(|()| digest.clone())?,
            None => Digest::of(&bytes),
        };
        let unusable = |reason: String| Error::Manifest { digest: digest.clone(), reason };
        let document: Document =
            serde_json::from_slice(&bytes).map_err(|error| unusable(error.to_string()))?;
        if document.schema_version != 2 {
            return Err(unusable("only schema version 2 is supported".to_owned()));
        }
        let implied = if document.manifests.is_some() { OCI_INDEX } else { OCI_MANIFEST };
        let (foreign, blobs): (Vec<_>, _) = (document.config.into_iter())
            .chain(document.layers.unwrap_or_default())
            .partition(Descriptor::is_foreign);
        Ok(Self {
            bytes,
            digest,
            media_type: document.media_type.unwrap_or_else(|| implied.to_owned()),
            children: document.manifests.unwrap_or_default(),
            blobs,
            has_foreign_layers: !foreign.is_empty(),
        })
    }

    /// This index without these children. `None` if that would remove none of them, or all.
    pub fn without(&self, unwanted: &[&Digest]) -> Option<Self> {
        let mut document: serde_json::Value = serde_json::from_slice(&self.bytes).ok()?;
        let children = document.get_mut("manifests")?.as_array_mut()?;
        children
            .retain(|child| !unwanted.iter().any(|digest| child["digest"] == digest.to_string()));
        if children.is_empty() || children.len() == self.children.len() {
            return None;
        }
        Self::parse(document.to_string().into(), None).ok()
    }

    pub fn descriptor(&self) -> Descriptor {
        Descriptor {
            media_type: self.media_type.clone(),
            digest: self.digest.clone(),
            size: self.bytes.len() as u64,
            urls: None,
            annotations: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn foreign_layers_stay_where_they_are() {
        let digest = Digest::of(b"");
        let document = json!({"schemaVersion": 2, "config": {"digest": digest, "size": 1}, "layers": [
            {"digest": digest, "size": 2, "urls": ["https://example.com/base"],
             "mediaType": "application/vnd.docker.image.rootfs.foreign.diff.tar.gzip"},
            {"digest": digest, "size": 3},
        ]});
        let manifest = Manifest::parse(document.to_string().into(), None).unwrap();
        assert_eq!(manifest.blobs.iter().map(|blob| blob.size).collect::<Vec<_>>(), [1, 3]);
    }

    #[test]
    fn schema_one_is_refused() {
        let error = Manifest::parse(r#"{"schemaVersion": 1}"#.into(), None).unwrap_err();
        assert!(error.to_string().contains("schema version 2"));
    }
}
