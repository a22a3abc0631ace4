//! What can go wrong with a request. ureq's errors are classified here, once.

use std::time::Duration;
use std::{fmt, io};

use ureq::Timeout;
use ureq::http::StatusCode;

use crate::request::MAX_REDIRECTS;

/// A [`Fault`], and the host that the request was for.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    pub host: String,
    pub fault: Fault,
}

/// Its text does not name the host, for callers whose own message does.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The method, the URL or a header is not valid in HTTP.
    #[error("{0}")]
    InvalidRequest(ureq::Error),
    #[error("the proxy is not an http:// or https:// address")]
    InvalidProxy,
    /// The status with which the proxy answered `CONNECT`.
    #[error("Tunnel connection failed: {0}")]
    ProxyRefused(String),
    /// The error of the function that was given to [`Client::over`](crate::Client::over).
    #[error("{0}")]
    Dial(io::Error),
    /// The connection could not be made, was lost, or carried something other than HTTP.
    #[error("{0}")]
    Connection(io::Error),
    #[error("nothing moved for {} s", .0.as_secs())]
    Silent(Duration),
    #[error("the time is up")]
    OutOfTime,
    #[error("{0}")]
    Tls(rustls::Error),
    #[error("the server does not speak TLS")]
    NotTls,
    /// The error of the reader in a [`Body::Stream`](crate::Body::Stream).
    #[error("{0}")]
    Upload(io::Error),
    #[error("more than {MAX_REDIRECTS} redirects")]
    TooManyRedirects,
    /// The response is valid HTTP, but not what the request calls for.
    #[error("{problem} in answer to {request}")]
    Unexpected { request: String, problem: String },
    /// `request` is the method and the path. `detail` is what the server said, and may be empty.
    #[error("{} to {request}{}", status.as_u16(), explanation(detail, *retry_after))]
    Status { request: String, status: StatusCode, detail: String, retry_after: Option<Duration> },
}

impl Fault {
    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Status { status, .. } => {
                matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 520..=524)
            }
            Self::ProxyRefused(_) | Self::Connection(_) | Self::Silent(_) | Self::Upload(_) => true,
            _ => false,
        }
    }

    /// `silence` is the idle timeout that was in force.
    pub(crate) fn classify(error: ureq::Error, silence: Duration) -> Self {
        match error {
            ureq::Error::Timeout(Timeout::Global) => Self::OutOfTime,
            ureq::Error::Timeout(_) => Self::Silent(silence),
            ureq::Error::Http(_) | ureq::Error::BadUri(_) => Self::InvalidRequest(error),
            ureq::Error::Rustls(error) => Self::Tls(error),
            ureq::Error::Io(error) => match error.downcast::<rustls::Error>() {
                Ok(rustls::Error::InvalidMessage(_)) => Self::NotTls,
                Ok(error) => Self::Tls(error),
                Err(error) => Self::Connection(error),
            },
            ureq::Error::Other(error) => match error.downcast::<Self>() {
                Ok(fault) => *fault,
                Err(error) => Self::Connection(io::Error::other(error)),
            },
            other => Self::Connection(other.into_io()),
        }
    }
}

/// Carries a fault through ureq, to be taken out again by [`Fault::classify`].
impl From<Fault> for ureq::Error {
    fn from(fault: Fault) -> Self {
        Self::Other(Box::new(fault))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, fault } = self;
        match fault {
            Fault::OutOfTime => write!(f, "{fault}"),
            Fault::Tls(_) => write!(f, "TLS with {host} failed: {fault}"),
            Fault::NotTls => write!(f, "{host} does not speak TLS"),
            Fault::TooManyRedirects => write!(f, "{host} sent too many redirects"),
            Fault::Unexpected { .. } => write!(f, "{host} sent {fault}"),
            Fault::Status { .. } => write!(f, "{host} answered {fault}"),
            _ => write!(f, "the connection to {host} failed: {fault}"),
        }
    }
}

fn explanation(detail: &str, retry_after: Option<Duration>) -> String {
    match (retry_after.map(|pause| pause.as_secs()), detail) {
        (None, "") => String::new(),
        (None, _) => format!(" ({detail})"),
        (Some(seconds), "") => format!(" (asks to wait {seconds} s)"),
        (Some(seconds), _) => format!(" (asks to wait {seconds} s; {detail})"),
    }
}
