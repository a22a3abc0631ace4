//! Writes an OCI archive. Sizes are known beforehand, so each file gets its place in the tar at
//! once, and several download straight into it with no copy on the side.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use refit_config::AtomicFile;
use serde_json::json;

use super::archive::{Extent, INDEX, NAME_KEYS};
use super::manifest::{Manifest, OCI_INDEX};
use super::store::Stream;
use super::{Archive, Descriptor, Destination, Error, Reference, Source};

const BLOCK: u64 = 512;

/// Nothing appears at the archive's path until [`Self::finish`].
pub struct ArchiveWriter {
    partial: AtomicFile,
    /// What is complete so far.
    written: RwLock<Archive>,
    places: Mutex<Places>,
}

#[derive(Default)]
struct Places {
    /// A second attempt at a file writes over the first.
    by_name: HashMap<String, Extent>,
    end: u64,
}

impl ArchiveWriter {
    pub fn create(path: &Path) -> Result<Self, Error> {
        let (file, partial) = AtomicFile::create(path, 0o666)
            .and_then(|partial| Ok((partial.file().try_clone()?, partial)))
            .map_err(|error| Error::file(path, error.kind()))?;
        let (members, images) = Default::default();
        let written =
            RwLock::new(Archive { path: path.to_owned(), file: Arc::new(file), members, images });
        Ok(Self { partial, written, places: Mutex::default() })
    }

    /// `content` must give exactly `size` bytes, or fail.
    pub fn add(&self, name: &str, size: u64, mode: u32, content: impl Read) -> Result<(), Error> {
        let written = self.write(name, size, mode, content);
        let mut archive = self.written.write();
        let extent = written
            .map_err(|error| Error::from_io(error, |error| Error::file(&archive.path, error)))?;
        archive.members.insert(name.to_owned(), extent);
        Ok(())
    }

    pub fn add_bytes(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        self.add(name, bytes.len() as u64, 0o644, bytes)
    }

    fn write(
        &self,
        name: &str,
        size: u64,
        mode: u32,
        mut content: impl Read,
    ) -> io::Result<Extent> {
        let mut header = tar::Header::new_ustar();
        header.set_path(name)?;
        header.set_size(size);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_cksum();
        let extent = self.reserve(name, size)?;
        let file = Arc::clone(&self.written.read().file);
        file.write_all_at(header.as_bytes(), extent.offset - BLOCK)?;
        let (mut buffer, mut offset) = (vec![0; 256 << 10], extent.offset);
        loop {
            let count = content.read(&mut buffer)?;
            if count == 0 {
                return Ok(extent);
            }
            file.write_all_at(&buffer[..count], offset)?;
            offset += count as u64;
        }
    }

    fn reserve(&self, name: &str, size: u64) -> io::Result<Extent> {
        let mut places = self.places.lock();
        if let Some(extent) = places.by_name.get(name).filter(|extent| extent.size == size) {
            return Ok(*extent);
        }
        let extent = Extent { offset: places.end.saturating_add(BLOCK), size };
        let end =
            extent.offset.checked_add(size).and_then(|end| end.checked_next_multiple_of(BLOCK));
        places.end = end.ok_or(io::ErrorKind::FileTooLarge)?;
        places.by_name.insert(name.to_owned(), extent);
        Ok(extent)
    }

    pub fn finish(self) -> Result<(), Error> {
        let manifests: Vec<_> = self.written.read().images.values().cloned().collect();
        let index = json!({"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": manifests});
        self.add_bytes("oci-layout", br#"{"imageLayoutVersion":"1.0.0"}"#)?;
        self.add_bytes(INDEX, index.to_string().as_bytes())?;
        let Archive { path, file, .. } = self.written.into_inner();
        // Two empty blocks end a tar file.
        file.set_len(self.places.into_inner().end + 2 * BLOCK)
            .and_then(|()| self.partial.commit())
            .map_err(|error| Error::file(&path, error))
    }
}

impl Source for ArchiveWriter {
    fn manifest(&self, image: &Reference) -> Result<Manifest, Error> {
        self.written.read().manifest(image)
    }

    fn has_blob(&self, image: &Reference, blob: &Descriptor) -> Result<bool, Error> {
        self.written.read().has_blob(image, blob)
    }

    fn blob(&self, _: &Reference, blob: &Descriptor) -> Result<Stream, Error> {
        Ok(Box::new(self.written.read().member(&blob.digest.layout_path())?))
    }
}

impl Destination for ArchiveWriter {
    fn put_blob(
        &self,
        _: &Reference,
        blob: &Descriptor,
        _: Option<&Reference>,
        open: &dyn Fn() -> Result<Stream, Error>,
    ) -> Result<(), Error> {
        self.add(&blob.digest.layout_path(), blob.size, 0o644, open()?)
    }

    fn put_manifest(&self, _: &Reference, manifest: &Manifest) -> Result<(), Error> {
        self.add_bytes(&manifest.digest.layout_path(), &manifest.bytes)
    }

    fn publish(&self, image: &Reference, manifest: &Manifest) -> Result<(), Error> {
        self.put_manifest(image, manifest)?;
        let names = BTreeMap::from(NAME_KEYS.map(|key| (key.to_owned(), image.to_string())));
        let entry = Descriptor { annotations: Some(names), ..manifest.descriptor() };
        self.written.write().images.insert(image.clone(), entry);
        Ok(())
    }
}
