//! An image's tree of manifests, and reading one from a store.

use std::collections::HashSet;
use std::sync::Arc;

use super::manifest::Manifest;
use super::{Descriptor, Digest, Error, Reference, Retry, Source};

/// Bounds the walk of a hostile or broken index.
const MAX_MANIFESTS: usize = 1000;

pub struct Tree {
    pub root: Manifest,
    /// Children come before their parents, which is the order that a registry accepts them in.
    pub descendants: Vec<Manifest>,
}

impl Tree {
    pub fn blobs(&self) -> impl Iterator<Item = &Descriptor> {
        self.descendants.iter().chain([&self.root]).flat_map(|manifest| &manifest.blobs)
    }

    /// The image without the platforms that have foreign layers. That changes its digest, so there
    /// is no such form if `name` is pinned to one.
    pub fn reduced(&self, name: &Reference) -> Option<Self> {
        let (foreign, others): (Vec<_>, Vec<_>) =
            self.descendants.iter().partition(|manifest| manifest.has_foreign_layers);
        let foreign: Vec<_> = foreign.iter().map(|manifest| &manifest.digest).collect();
        let root = self.root.without(&foreign).filter(|_| name.digest.is_none())?;
        Some(Self { root, descendants: others.into_iter().cloned().collect() })
    }
}

/// Reads images from a store, and retries each request.
#[derive(Clone)]
pub struct TreeReader {
    pub store: Arc<dyn Source>,
    pub retry: Retry,
}

impl TreeReader {
    pub async fn manifest(&self, image: Reference) -> Result<Manifest, Error> {
        let store = Arc::clone(&self.store);
        self.retry.call(move || store.manifest(&image)).await
    }

    pub async fn tree(&self, image: &Reference, root: Manifest) -> Result<Tree, Error> {
        let mut descendants = Vec::new();
        let mut pending = root.children.clone();
        while let Some(child) = pending.pop() {
            if descendants.len() == MAX_MANIFESTS {
                let reason = format!("it has more than {MAX_MANIFESTS} manifests");
                return Err(Error::Manifest { digest: root.digest, reason });
            }
            let manifest = self.manifest(image.at(&child.digest)).await?;
            pending.extend_from_slice(&manifest.children);
            descendants.push(manifest);
        }
        descendants.reverse();
        Ok(Tree { root, descendants })
    }

    /// Checks that the name gives this digest, and that every platform and layer is there. Looking
    /// at the tag is not enough, since garbage collection can remove platforms from under it.
    pub async fn confirm(&self, image: &Reference, digest: &Digest) -> Result<Tree, Error> {
        let absent = |digest: &Digest| Error::NotFound {
            what: digest.to_string(),
            place: image.to_string(),
        };
        let root = self.manifest(image.unpinned()).await?;
        if digest.check(&root.bytes).is_err() {
            return Err(absent(digest));
        }
        let tree = self.tree(image, root).await?;
        let mut seen = HashSet::new();
        let blobs: Vec<_> = tree.blobs().filter(|blob| seen.insert(blob.digest.clone())).collect();
        for blob in blobs {
            let (store, image, wanted) = (Arc::clone(&self.store), image.clone(), blob.clone());
            if !self.retry.call(move || store.has_blob(&image, &wanted)).await? {
                return Err(absent(&blob.digest));
            }
        }
        Ok(tree)
    }
}
