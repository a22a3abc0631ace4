//! A blocking front over reqwest, in which a transfer may take any time but may not stall.

use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use reqwest::header::{CONTENT_LENGTH, HeaderMap};
use reqwest::{Body, Certificate, Method, StatusCode, redirect};
use serde::Deserialize;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use url::{Position, Url};

use super::retry::parse_retry_after;
use super::{Error, Settings};

const CHUNK: usize = 256 << 10;
/// A registry may hash or move a whole blob before it answers the upload.
const COMMIT_PATIENCE: u32 = 5;

pub enum Payload<'a> {
    None,
    Bytes(Bytes),
    /// Can be sent only once.
    Stream(&'a mut dyn Read, u64),
}

pub struct Http {
    client: reqwest::Client,
    runtime: Runtime,
    stall: Duration,
    deadline: Option<Instant>,
}

impl Http {
    /// Proxies come from `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, unless the settings name one.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let setup = |error: reqwest::Error| Error::Setup(root_cause(&error).to_string());
        // This fails only if a provider is installed already.
        let _ = refit_http::provider().install_default();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("refit/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .tls_certs_only(trusted_roots(settings.ca_file.as_deref())?);
        if let Some(proxy) = &settings.proxy {
            let except = reqwest::NoProxy::from_string(&settings.no_proxy.join(","));
            builder = builder.proxy(reqwest::Proxy::all(proxy).map_err(setup)?.no_proxy(except));
        }
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
            .map_err(|error| Error::Setup(error.to_string()))?;
        Ok(Self {
            client: builder.build().map_err(setup)?,
            runtime,
            stall: settings.timeout,
            deadline: settings.deadline,
        })
    }

    /// One request; redirects are the caller's to follow.
    pub fn send(
        &self,
        method: &Method,
        url: &Url,
        headers: HeaderMap,
        payload: &mut Payload<'_>,
    ) -> Result<Response<'_>, Error> {
        let host = host_of(url);
        let request = self.client.request(method.clone(), url.clone()).headers(headers);
        let answer = match payload {
            Payload::None => self.wait(&host, self.stall, async { request.send().await })?,
            Payload::Bytes(bytes) => {
                let request = request.header(CONTENT_LENGTH, bytes.len()).body(bytes.clone());
                self.wait(&host, self.stall, async { request.send().await })?
            }
            Payload::Stream(reader, size) => {
                self.upload(&host, request.header(CONTENT_LENGTH, *size), *reader)?
            }
        };
        let inner = answer.map_err(|error| transport_error(&host, &error))?;
        let request = format!("{method} {}", url.path());
        tracing::debug!(target: "refit::registry::http", "{host}: {request}: {}", inner.status());
        Ok(Response { http: self, inner, host, request, unread: Bytes::new() })
    }

    fn upload(
        &self,
        host: &str,
        request: reqwest::RequestBuilder,
        reader: &mut dyn Read,
    ) -> Result<reqwest::Result<reqwest::Response>, Error> {
        let (sender, mut receiver) = mpsc::channel::<io::Result<Bytes>>(2);
        let chunks = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context));
        let request = request.body(Body::wrap_stream(chunks));
        let mut answer = self.runtime.spawn(async { request.send().await });
        let mut pump = || {
            while !answer.is_finished() {
                let mut chunk = vec![0; CHUNK];
                let count = reader.read(&mut chunk).map_err(|error| read_error(host, error))?;
                chunk.truncate(count);
                // A closed channel means that the server has answered early, or gone.
                if count == 0
                    || self.wait(host, self.stall, sender.send(Ok(chunk.into())))?.is_err()
                {
                    break;
                }
            }
            Ok(())
        };
        let pumped = pump();
        drop(sender);
        let patience = self.stall.saturating_mul(COMMIT_PATIENCE);
        let result = pumped.and_then(|()| self.wait(host, patience, &mut answer));
        answer.abort();
        result?.map_err(|error| Error::Setup(error.to_string()))
    }

    fn wait<T>(
        &self,
        host: &str,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Result<T, Error> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return Err(Error::OutOfTime);
        }
        let limit = left.map_or(limit, |left| left.min(limit));
        self.runtime.block_on(async { tokio::time::timeout(limit, work).await }).map_err(|_| {
            let cause = format!("nothing moved for {} s", limit.as_secs());
            Error::Connection { host: host.to_owned(), cause }
        })
    }
}

fn trusted_roots(ca_file: Option<&Path>) -> Result<Vec<Certificate>, Error> {
    // One unusable certificate in the system's store must not make the others useless.
    let mut usable = rustls::RootCertStore::empty();
    let system = rustls_native_certs::load_native_certs().certs.into_iter();
    let mut roots: Vec<_> = system
        .filter(|der| usable.add(der.clone()).is_ok())
        .filter_map(|der| Certificate::from_der(&der).ok())
        .collect();
    if let Some(path) = ca_file {
        let pem = std::fs::read(path).map_err(|error| Error::file(path, error))?;
        let private = Certificate::from_pem_bundle(&pem).unwrap_or_default();
        if private.is_empty() {
            return Err(Error::file(path, "it holds no PEM certificate"));
        }
        roots.extend(private);
    }
    Ok(roots)
}

/// Errors name a host and never a URL, whose query may hold a signature.
pub fn host_of(url: &Url) -> String {
    url[Position::BeforeHost..Position::AfterPort].to_owned()
}

fn read_error(host: &str, error: io::Error) -> Error {
    Error::from_io(error, |error| Error::Connection {
        host: host.to_owned(),
        cause: error.to_string(),
    })
}

fn root_cause<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> &'a (dyn std::error::Error + 'static) {
    // `io::Error::source` skips the error that it wraps.
    let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
    match wrapped {
        Some(inner) => root_cause(inner),
        None => error.source().map_or(error, root_cause),
    }
}

fn transport_error(host: &str, error: &reqwest::Error) -> Error {
    let (host, cause) = (host.to_owned(), root_cause(error));
    match cause.downcast_ref::<rustls::Error>() {
        Some(rustls::Error::InvalidMessage(_)) => Error::NotTls { host },
        Some(_) => Error::Tls { host, cause: cause.to_string() },
        None => Error::Connection { host, cause: cause.to_string() },
    }
}

pub struct Response<'a> {
    http: &'a Http,
    inner: reqwest::Response,
    host: String,
    request: String,
    unread: Bytes,
}

impl Response<'_> {
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    pub fn url(&self) -> &Url {
        self.inner.url()
    }

    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        self.inner.headers().get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers(name).next()
    }

    pub fn location(&self) -> Result<Url, Error> {
        let location = self.header("location").and_then(|location| self.url().join(location).ok());
        location.ok_or_else(|| self.malformed("no usable Location"))
    }

    pub fn malformed(&self, what: &str) -> Error {
        let problem = format!("{what} in answer to {}", self.request);
        Error::Protocol { host: self.host.clone(), problem }
    }

    pub fn bytes(&mut self, limit: u64) -> Result<Bytes, Error> {
        let mut bytes = Vec::new();
        let read = Read::take(&mut *self, limit + 1).read_to_end(&mut bytes);
        if read.map_err(|error| read_error(&self.host, error))? as u64 > limit {
            return Err(self.malformed(&format!("more than {limit} bytes")));
        }
        Ok(bytes.into())
    }

    /// The server's own words for a failure, on one line.
    pub fn detail(&mut self) -> String {
        #[derive(Deserialize)]
        struct Errors {
            errors: Vec<Entry>,
        }
        #[derive(Deserialize)]
        struct Entry {
            message: String,
        }
        let body = self.bytes(64 << 10).unwrap_or_default();
        let text = match serde_json::from_slice::<Errors>(&body) {
            Ok(list) => {
                list.errors.into_iter().map(|entry| entry.message).collect::<Vec<_>>().join("; ")
            }
            Err(_) => String::from_utf8_lossy(&body).into_owned(),
        };
        text.split_whitespace().take(40).collect::<Vec<_>>().join(" ")
    }

    pub fn success(mut self) -> Result<Self, Error> {
        if self.status().is_success() {
            return Ok(self);
        }
        let mut detail = self.detail();
        let retry_after = self
            .header("retry-after")
            .and_then(|header| parse_retry_after(header, chrono::Utc::now()));
        if let Some(pause) = retry_after {
            detail = format!("asks to wait {} s; {detail}", pause.as_secs());
            detail.truncate(detail.trim_end_matches("; ").len());
        }
        let status = self.status().as_u16();
        Err(Error::Status { host: self.host, request: self.request, status, detail, retry_after })
    }
}

impl Read for Response<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            let chunk = self.http.wait(&self.host, self.http.stall, self.inner.chunk())?;
            match chunk.map_err(|error| transport_error(&self.host, &error))? {
                Some(chunk) => self.unread = chunk,
                None => return Ok(0),
            }
        }
        let count = buffer.len().min(self.unread.len());
        self.unread.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
