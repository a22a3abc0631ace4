use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Digest;

/// Cloneable, because one layer that fails takes down every image that shares it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("'{text}' is not a valid {what}: {reason}")]
    Invalid { what: &'static str, text: String, reason: &'static str },
    #[error("{what} was not found in {place}")]
    NotFound { what: String, place: String },
    #[error("{registry} refused the login of '{user}'{}", aside(detail))]
    LoginRefused { registry: String, user: String, detail: String },
    #[error("{registry} wants a login, and none is set for it{}", aside(detail))]
    LoginNeeded { registry: String, detail: String },
    #[error("the token for {registry} expired during an upload")]
    TokenExpired { registry: String },
    #[error("{host} answered {status} to {request}{}", aside(detail))]
    Status {
        host: String,
        request: String,
        status: u16,
        detail: String,
        retry_after: Option<Duration>,
    },
    #[error("the connection to {host} failed: {cause}")]
    Connection { host: String, cause: String },
    #[error("TLS with {host} failed: {cause}; for a private CA, set registry_ca_file")]
    Tls { host: String, cause: String },
    #[error("{host} does not speak TLS; to allow plain HTTP, list it in insecure_registries")]
    NotTls { host: String },
    #[error("{registry} pointed to plain HTTP at {host}, which is not in insecure_registries")]
    PlainHttp { registry: String, host: String },
    #[error("{host} sent {problem}")]
    Protocol { host: String, problem: String },
    #[error("wrong content: expected {expected}, got {actual}")]
    WrongDigest { expected: Digest, actual: Digest },
    #[error("wrong content: {digest} should be {expected} bytes long, got {actual}")]
    WrongSize { digest: Digest, expected: u64, actual: u64 },
    #[error("the manifest {digest} cannot be copied: {reason}")]
    Manifest { digest: Digest, reason: String },
    #[error(
        "the registry refuses foreign (Windows) layers; allow their URLs, as with \
         validation.manifests.urls.allow: {0}"
    )]
    ForeignLayers(Box<Self>),
    #[error("the credential helper {program} failed: {cause}")]
    Helper { program: String, cause: String },
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("the time is up")]
    OutOfTime,
    #[error("cannot start the HTTP client: {0}")]
    Setup(String),
    #[error("{last} (tried {attempts} times)")]
    GaveUp { attempts: u32, last: Box<Self> },
    #[error("it was pushed, but reading it back failed: {0}")]
    Unconfirmed(Box<Self>),
}

fn aside(detail: &str) -> String {
    if detail.is_empty() { String::new() } else { format!(" ({detail})") }
}

impl Error {
    /// Whether trying again may help.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Status { status, .. } => {
                matches!(status, 408 | 429 | 500 | 502..=504 | 520..=524)
            }
            Self::Connection { .. }
            | Self::TokenExpired { .. }
            | Self::WrongDigest { .. }
            | Self::WrongSize { .. } => true,
            _ => false,
        }
    }

    pub fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Recovers one of our errors from its trip through a `Read`.
    pub fn from_io(error: io::Error, otherwise: impl FnOnce(io::Error) -> Self) -> Self {
        error.downcast().unwrap_or_else(otherwise)
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
