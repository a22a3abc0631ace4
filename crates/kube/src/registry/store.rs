//! What a registry and an archive have in common. Each call is one attempt; callers retry.

use std::io::Read;

use super::manifest::Manifest;
use super::{Descriptor, Error, Reference};

pub type Stream = Box<dyn Read>;

pub trait Source: Send + Sync {
    /// Checked against the digest, if the name has one.
    fn manifest(&self, image: &Reference) -> Result<Manifest, Error>;

    fn has_blob(&self, image: &Reference, blob: &Descriptor) -> Result<bool, Error>;

    /// The bytes are not yet verified.
    fn blob(&self, image: &Reference, blob: &Descriptor) -> Result<Stream, Error>;

    /// Makes the calls that other threads have in flight fail at once, if they could take long.
    fn cancel(&self) {}
}

pub trait Destination: Source {
    /// Stores a blob in the image's repository. `holder` is an image of the same registry that is
    /// known to have it; `open` is called only if it cannot be linked from there.
    fn put_blob(
        &self,
        image: &Reference,
        blob: &Descriptor,
        holder: Option<&Reference>,
        open: &dyn Fn() -> Result<Stream, Error>,
    ) -> Result<(), Error>;

    /// Everything that the manifest points to must be there already.
    fn put_manifest(&self, image: &Reference, manifest: &Manifest) -> Result<(), Error>;

    /// Tags an image, once all its blobs and child manifests are there.
    fn publish(&self, image: &Reference, manifest: &Manifest) -> Result<(), Error> {
        self.put_manifest(image, manifest)
    }
}

/// Stands for a destination that does not exist yet.
pub struct Nothing;

impl Nothing {
    fn lacks(image: &Reference) -> Error {
        Error::NotFound { what: image.to_string(), place: "an empty store".to_owned() }
    }
}

impl Source for Nothing {
    fn manifest(&self, image: &Reference) -> Result<Manifest, Error> {
        Err(Self::lacks(image))
    }

    fn has_blob(&self, _: &Reference, _: &Descriptor) -> Result<bool, Error> {
        Ok(false)
    }

    fn blob(&self, image: &Reference, _: &Descriptor) -> Result<Stream, Error> {
        Err(Self::lacks(image))
    }
}
