//! A response, whose body is read as a stream.

use std::io::{self, Read};
use std::time::Duration;

use chrono::{DateTime, Utc};
use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use ureq::http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use ureq::http::{HeaderMap, Method, StatusCode};
use url::Url;

use crate::{Error, Fault, host_of};

/// Reading it gives the body. An `io::Error` from that wraps an [`Error`].
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The URL that answered.
    pub url: Url,
    pub(crate) method: Method,
    pub(crate) body: Box<dyn Read>,
    pub(crate) idle_timeout: Duration,
}

impl Response {
    /// Stands for the answer to a GET that needed no server, as for a `file` URL.
    pub fn of_bytes(url: Url, bytes: Vec<u8>) -> Self {
        Self {
            status: StatusCode::OK,
            headers: HeaderMap::from_iter([(CONTENT_LENGTH, bytes.len().into())]),
            url,
            method: Method::GET,
            body: Box::new(io::Cursor::new(bytes)),
            idle_timeout: Duration::ZERO,
        }
    }

    pub fn header_values(&self, name: &str) -> impl Iterator<Item = &str> {
        // Not `to_str`, which refuses the UTF-8 that servers put into a `Location`.
        self.headers.get_all(name).iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.header_values(name).next()
    }

    pub fn location(&self) -> Result<Url, Error> {
        let location = self.header("location").and_then(|location| self.url.join(location).ok());
        location.ok_or_else(|| self.unexpected("no usable Location"))
    }

    /// Undoes a `Content-Encoding` of gzip. That is not the default, because object stores label
    /// compressed layers and archives so, and their checksums are those of the stored bytes.
    pub fn decompressed(mut self) -> Self {
        if self.header("content-encoding") == Some("gzip") {
            self.headers.remove(CONTENT_ENCODING);
            self.headers.remove(CONTENT_LENGTH);
            if self.method != Method::HEAD && !matches!(self.status.as_u16(), 204 | 304) {
                self.body = Box::new(MultiGzDecoder::new(self.body));
            }
        }
        self
    }

    /// The whole body, which must be no longer than `limit`.
    pub fn read_all(&mut self, limit: u64) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        match self.body.by_ref().take(limit + 1).read_to_end(&mut bytes) {
            Ok(count) if count as u64 > limit => {
                Err(self.unexpected(&format!("more than {limit} bytes")))
            }
            Ok(_) => Ok(bytes),
            Err(error) => Err(self.read_error(error)),
        }
    }

    /// Turns any status but 2xx into [`Fault::Status`].
    pub fn success(mut self) -> Result<Self, Error> {
        if self.status.is_success() {
            return Ok(self);
        }
        let retry_after = self.header("retry-after").and_then(|it| retry_after(it, Utc::now()));
        let (request, status, detail) = (self.request(), self.status, self.detail());
        Err(self.error(Fault::Status { request, status, detail, retry_after }))
    }

    /// The server's explanation of a failure, on one line: the messages in a registry's list of
    /// errors, or else the first words of the body.
    pub fn detail(&mut self) -> String {
        #[derive(Deserialize)]
        struct ErrorList {
            errors: Vec<ListedError>,
        }
        #[derive(Deserialize)]
        struct ListedError {
            message: String,
        }
        let body = self.read_all(64 << 10).unwrap_or_default();
        let text = match serde_json::from_slice::<ErrorList>(&body) {
            Ok(list) => list.errors.into_iter().map(|it| it.message).collect::<Vec<_>>().join("; "),
            Err(_) => String::from_utf8_lossy(&body).into_owned(),
        };
        text.split_whitespace().take(40).collect::<Vec<_>>().join(" ")
    }

    /// `problem` completes "HOST sent …".
    pub fn unexpected(&self, problem: &str) -> Error {
        self.error(Fault::Unexpected { request: self.request(), problem: problem.to_owned() })
    }

    pub(crate) fn error(&self, fault: Fault) -> Error {
        Error { host: host_of(&self.url), fault }
    }

    fn read_error(&self, error: io::Error) -> Error {
        self.error(Fault::classify(error.into(), self.idle_timeout))
    }

    fn request(&self) -> String {
        format!("{} {}", self.method, self.url.path())
    }
}

impl Read for Response {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.body.read(buffer).map_err(|error| io::Error::other(self.read_error(error)))
    }
}

/// A `Retry-After` header holds seconds or a date.
fn retry_after(header: &str, now: DateTime<Utc>) -> Option<Duration> {
    header.parse().ok().map(Duration::from_secs).or_else(|| {
        let date = DateTime::parse_from_rfc2822(header).ok()?;
        date.signed_duration_since(now).to_std().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2015-10-21T07:27:30Z".parse().unwrap();
        let seconds = |header| retry_after(header, now).map(|pause| pause.as_secs());
        assert_eq!(seconds("7"), Some(7));
        assert_eq!(seconds("Wed, 21 Oct 2015 07:28:00 GMT"), Some(30));
        assert_eq!(seconds("Wed, 21 Oct 2015 07:00:00 GMT"), None);
        assert_eq!(seconds("soon"), None);
    }
}
