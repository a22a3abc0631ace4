use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refit_http::Fault;

use super::Digest;

/// Cloneable, because one layer that fails fails every image that shares it.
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
    #[error("{}{}", .0, advice(.0))]
    Http(Arc<refit_http::Error>),
    #[error("{registry} pointed to plain HTTP at {host}, which is not in insecure_registries")]
    PlainHttp { registry: String, host: String },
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
    #[error("the task was interrupted")]
    Interrupted,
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

fn advice(error: &refit_http::Error) -> &'static str {
    match error.fault {
        Fault::Tls(_) => "; for a private CA, set registry_ca_file",
        Fault::NotTls => "; to allow plain HTTP, list it in insecure_registries",
        _ => "",
    }
}

impl Error {
    /// Whether trying again may help.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Http(error) => error.fault.is_transient(),
            Self::TokenExpired { .. } | Self::WrongDigest { .. } | Self::WrongSize { .. } => true,
            _ => false,
        }
    }

    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Http(error) => Some(&error.fault),
            _ => None,
        }
    }

    pub fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Unwraps an error that a download or a digest check returned through `Read`.
    pub fn from_io(error: io::Error, otherwise: impl FnOnce(io::Error) -> Self) -> Self {
        let http = |error: io::Error| error.downcast::<refit_http::Error>().map(Self::from);
        error.downcast::<Self>().or_else(http).unwrap_or_else(otherwise)
    }
}

impl From<refit_http::Error> for Error {
    fn from(error: refit_http::Error) -> Self {
        let refit_http::Error { host, fault } = error;
        let http = |fault| Self::Http(Arc::new(refit_http::Error { host, fault }));
        match fault {
            // The fault is that of the blob's source, not of the registry that it was going to.
            Fault::Upload(error) => Self::from_io(error, |error| http(Fault::Upload(error))),
            fault => http(fault),
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
