//! The bytes that a file is to have, wherever they are now.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use refit_config::vault::Files;
use refit_host::{Algorithm, Attributes, Command, Host, HostError, Inspect, Request};
use refit_module::{Choice, Context, Failure};
use refit_value::source::bounded::{self, MAX_TEXT_BYTES};
use sha1::{Digest, Sha1};

pub enum Content {
    Bytes(Vec<u8>),
    /// A file on the jump host that is too large to hold.
    Local {
        path: PathBuf,
        size: u64,
    },
    /// A file on the node.
    Remote {
        path: String,
        size: u64,
        checksum: Option<String>,
    },
}

impl Content {
    /// The most that travels in one message.
    pub const SMALL: usize = 1 << 20;

    pub fn of_local(cx: &Context<'_>, path: &Path, decrypt: bool) -> Result<Self, Failure> {
        if decrypt && Files::is_encrypted(path) {
            return Ok(Self::Bytes(cx.files.bytes(path)?));
        }
        let size = path.metadata().map_err(|error| unreadable(path, &error))?.len();
        if size > Self::SMALL as u64 {
            return Ok(Self::Local { path: path.into(), size });
        }
        bounded::read(path, MAX_TEXT_BYTES)
            .map(Self::Bytes)
            .map_err(|error| unreadable(path, &error))
    }

    pub fn of_remote(cx: &Context<'_>, path: &str) -> Result<Self, Failure> {
        let found =
            cx.host()?.inspect(path, Inspect { follow: true, checksum: Some(Algorithm::Sha1) })?;
        let found = found.ok_or_else(|| Failure::new(format!("Source {path} not found")))?;
        Ok(Self::Remote { path: path.into(), size: found.size, checksum: found.checksum })
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Local { size, .. } | Self::Remote { size, .. } => *size,
        }
    }

    /// The SHA-1 that results call `checksum`.
    pub fn checksum(&self) -> Result<String, Failure> {
        match self {
            Self::Bytes(bytes) => Ok(sha1(bytes)),
            Self::Local { path, .. } => File::open(path)
                .and_then(|mut file| hash(Checksum::Sha1, |hasher| io::copy(&mut file, hasher)))
                .map_err(|error| unreadable(path, &error)),
            Self::Remote { path, checksum, .. } => {
                checksum.clone().ok_or_else(|| Failure::new(format!("Source {path} not readable")))
            }
        }
    }

    /// Unless the bytes are at hand it takes another pass over them, so it is left out where nothing can read it.
    pub fn md5sum(&self, cx: &Context<'_>) -> Result<Option<String>, Failure> {
        match self {
            Self::Bytes(bytes) => Ok(Some(md5(bytes))),
            _ if !cx.step.task.is_registered => Ok(None),
            Self::Local { path, .. } => File::open(path)
                .and_then(|mut file| hash(Checksum::Md5, |hasher| io::copy(&mut file, hasher)))
                .map(Some)
                .map_err(|error| unreadable(path, &error)),
            Self::Remote { path, .. } => {
                let ran = cx.query(Command::new(["sh", "-c", r#"md5sum <"$0""#, path]))?;
                Ok(ran.stdout.split_whitespace().next().map(str::to_owned))
            }
        }
    }

    /// Puts the content in a private file beside `dest`, and gives that file's path.
    pub fn stage(&self, host: &dyn Host, dest: &str) -> Result<String, HostError> {
        match self {
            Self::Bytes(bytes) if bytes.len() <= Self::SMALL => host.stage(dest, bytes.clone()),
            Self::Remote { path, .. } => {
                let staged = host.stage(dest, [])?;
                let session = host.session()?;
                let (mode, uid) = (Some(0o600), Some(session.uid));
                let attributes = Attributes { mode, uid, ..Attributes::default() };
                let copy = Request::Copy { from: path.clone(), to: staged.clone(), attributes };
                let [copied] = host.ask([copy])?;
                copied.done().inspect_err(|_| drop(host.remove(&staged, false)))?;
                Ok(staged)
            }
            _ => host.stage_from(dest, &mut self.reader(host)?),
        }
    }

    pub fn reader(&self, host: &dyn Host) -> Result<Box<dyn Read + '_>, HostError> {
        Ok(match self {
            Self::Bytes(bytes) => Box::new(bytes.as_slice()),
            Self::Local { path, .. } => Box::new(File::open(path)?),
            Self::Remote { path, .. } => Box::new(io::Cursor::new(host.read(path)?)),
        })
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format!("cannot read {}: {error}", path.display()))
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
pub enum Checksum {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

impl Checksum {
    /// Nodes do not compute MD5.
    pub fn on_node(self) -> Option<Algorithm> {
        match self {
            Self::Md5 => None,
            Self::Sha1 => Some(Algorithm::Sha1),
            Self::Sha224 => Some(Algorithm::Sha224),
            Self::Sha256 => Some(Algorithm::Sha256),
            Self::Sha384 => Some(Algorithm::Sha384),
            Self::Sha512 => Some(Algorithm::Sha512),
        }
    }

    pub fn compute(self, host: &dyn Host, path: &str) -> Result<String, HostError> {
        let found = host.inspect(path, Inspect { follow: true, checksum: self.on_node() })?;
        self.of(host, path, found.and_then(|file| file.checksum).as_deref())
    }

    /// For a readable file that was inspected with [`Self::on_node`].
    pub fn of(self, host: &dyn Host, path: &str, given: Option<&str>) -> Result<String, HostError> {
        given.map_or_else(|| hash(self, |hasher| host.download(path, hasher)), |sum| Ok(sum.into()))
    }
}

pub fn sha1(bytes: &[u8]) -> String {
    hex::encode(Sha1::digest(bytes))
}

pub fn md5(bytes: &[u8]) -> String {
    hex::encode(md5::Md5::digest(bytes))
}

/// The checksum of all that `feed` writes.
fn hash<T, E>(
    algorithm: Checksum,
    feed: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<String, E> {
    fn with<D: Digest, T, E>(
        feed: impl FnOnce(&mut dyn Write) -> Result<T, E>,
    ) -> Result<String, E> {
        let mut hasher = Hasher(D::new());
        feed(&mut hasher)?;
        Ok(hex::encode(hasher.0.finalize()))
    }
    match algorithm {
        Checksum::Md5 => with::<md5::Md5, _, _>(feed),
        Checksum::Sha1 => with::<Sha1, _, _>(feed),
        Checksum::Sha224 => with::<sha2::Sha224, _, _>(feed),
        Checksum::Sha256 => with::<sha2::Sha256, _, _>(feed),
        Checksum::Sha384 => with::<sha2::Sha384, _, _>(feed),
        Checksum::Sha512 => with::<sha2::Sha512, _, _>(feed),
    }
}

struct Hasher<D>(D);

impl<D: Digest> Write for Hasher<D> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
