//! An OCI image layout in a tar file, read in place.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::manifest::{MAX_SIZE, Manifest};
use super::store::Stream;
use super::{Descriptor, Digest, Error, Reference, Source, Verified};

pub(super) const INDEX: &str = "index.json";
/// Annotations that name an image: containerd's, and the specification's.
pub(super) const NAME_KEYS: [&str; 2] =
    ["io.containerd.image.name", "org.opencontainers.image.ref.name"];

pub struct Archive {
    pub(super) path: PathBuf,
    pub(super) file: Arc<File>,
    pub(super) members: BTreeMap<String, Extent>,
    pub(super) images: BTreeMap<Reference, Descriptor>,
}

#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub offset: u64,
    pub size: u64,
}

/// One file of an archive. Several can be read at once.
#[derive(Clone)]
pub struct Member {
    file: Arc<File>,
    rest: Extent,
}

impl Member {
    /// A file on its own, read in the same way.
    pub fn whole(file: File) -> io::Result<Self> {
        let rest = Extent { offset: 0, size: file.metadata()?.len() };
        Ok(Self { file: Arc::new(file), rest })
    }

    pub fn size(&self) -> u64 {
        self.rest.size
    }
}

impl Read for Member {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let limit = usize::try_from(self.rest.size).unwrap_or(usize::MAX).min(buffer.len());
        let count = self.file.read_at(&mut buffer[..limit], self.rest.offset)?;
        self.rest.offset += count as u64;
        self.rest.size -= count as u64;
        Ok(count)
    }
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(|error| Error::file(path, error))?;
        let unusable = |cause: &str| {
            Error::file(path, format!("not a whole, uncompressed OCI archive: {cause}"))
        };
        // tar's own message quotes the bytes that it could not read.
        let members = list_members(&file)
            .map_err(|_| unusable("it is damaged, cut short, or no tar file"))?;
        let mut archive =
            Self { path: path.to_owned(), file: Arc::new(file), members, images: BTreeMap::new() };
        let index = archive.small_member(INDEX).map_err(|_| unusable("it has no index.json"))?;
        let index =
            Manifest::parse(index, None).map_err(|_| unusable("its index.json is malformed"))?;
        for entry in index.children {
            let name = NAME_KEYS
                .iter()
                .find_map(|key| entry.annotations.as_ref()?.get(*key)?.parse().ok());
            archive.images.extend(name.map(|name| (name, entry)));
        }
        Ok(archive)
    }

    pub fn images(&self) -> impl Iterator<Item = &Reference> {
        self.images.keys()
    }

    pub fn member_names(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    pub fn member(&self, name: &str) -> Result<Member, Error> {
        let rest = *self.members.get(name).ok_or_else(|| self.lacks(name))?;
        Ok(Member { file: Arc::clone(&self.file), rest })
    }

    pub fn small_member(&self, name: &str) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let read = self.member(name)?.take(MAX_SIZE).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(|error| Error::file(&self.path, error))
    }

    /// What the `.sha256` beside a file says.
    pub fn checksum(&self, name: &str) -> Result<Digest, Error> {
        Digest::from_checksum(&String::from_utf8_lossy(
            &self.small_member(&format!("{name}.sha256"))?,
        ))
    }

    /// Checks every blob against its name, and every file against the `.sha256` beside it.
    pub fn verify(&self) -> Result<(), Error> {
        for (name, extent) in &self.members {
            let digest: Digest = match name.strip_prefix("blobs/") {
                Some(digest) => digest.replace('/', ":").parse()?,
                None if self.members.contains_key(&format!("{name}.sha256")) => {
                    self.checksum(name)?
                }
                None => continue,
            };
            io::copy(&mut Verified::new(self.member(name)?, &digest, extent.size), &mut io::sink())
                .map_err(|error| Error::file(&self.path, format!("{name} is damaged: {error}")))?;
        }
        Ok(())
    }

    fn lacks(&self, what: impl ToString) -> Error {
        Error::NotFound { what: what.to_string(), place: self.path.display().to_string() }
    }
}

fn list_members(file: &File) -> io::Result<BTreeMap<String, Extent>> {
    let length = file.metadata()?.len();
    let mut members = BTreeMap::new();
    for entry in tar::Archive::new(file).entries_with_seek()? {
        let entry = entry?;
        let extent = Extent { offset: entry.raw_file_position(), size: entry.size() };
        if extent.offset.saturating_add(extent.size) > length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if entry.header().entry_type().is_file() {
            members.insert(
                entry.path()?.to_string_lossy().trim_start_matches("./").to_owned(),
                extent,
            );
        }
    }
    Ok(members)
}

impl Source for Archive {
    fn manifest(&self, image: &Reference) -> Result<Manifest, Error> {
        let named = || Some(&self.images.get(image)?.digest);
        let digest = image.digest.as_ref().or_else(named).ok_or_else(|| self.lacks(image))?;
        Manifest::parse(self.small_member(&digest.layout_path())?, Some(digest))
    }

    fn has_blob(&self, _: &Reference, blob: &Descriptor) -> Result<bool, Error> {
        Ok(self
            .members
            .get(&blob.digest.layout_path())
            .is_some_and(|extent| extent.size == blob.size))
    }

    fn blob(&self, _: &Reference, blob: &Descriptor) -> Result<Stream, Error> {
        Ok(Box::new(self.member(&blob.digest.layout_path())?))
    }
}
