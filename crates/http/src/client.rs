//! Sends one request at a time, within its time limits.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use ureq::http::header::CONTENT_LENGTH;
use ureq::http::{self, Method};
use ureq::unversioned::transport::RustlsConnector;
use ureq::{Agent, AsSendBody, SendBody};
use url::{Position, Url};

use crate::connector::{Dial, ResolvedByRoute, Route};
use crate::{Body, Error, Fault, Proxies, Redirects, Request, Response, Stream, Trust, host_of};

const USER_AGENT: &str = concat!("refit/", env!("CARGO_PKG_VERSION"));
/// The answer to a streamed upload may take this many idle timeouts, because a registry may hash
/// or move the whole blob first.
const UPLOAD_PATIENCE: u32 = 5;
/// ureq adds timeouts to the current time, which must not overflow.
const MAX_IDLE_TIMEOUT: Duration = Duration::from_hours(24 * 365);
const MAX_IDLE_CONNECTIONS: usize = 32;

#[derive(Clone)]
pub struct Settings {
    pub trust: Trust,
    pub proxies: Proxies,
    /// How long a connection may stay silent. A transfer that keeps moving may take any time.
    pub idle_timeout: Duration,
    /// When every request fails, moving or not.
    pub deadline: Option<Instant>,
}

impl Settings {
    /// With the jump host's certificate authorities and proxy variables, and no deadline.
    pub fn of_jump_host(idle_timeout: Duration) -> Self {
        let (trust, proxies) = (Trust::system(), Proxies::from_environment());
        Self { trust, proxies, idle_timeout, deadline: None }
    }

    /// Sets the deadline, counted from now.
    pub fn within(self, limit: Duration) -> Self {
        Self { deadline: Some(Instant::now() + limit), ..self }
    }
}

pub struct Client {
    agent: Agent,
    idle_timeout: Duration,
    deadline: Option<Instant>,
}

impl Client {
    /// Connects from the jump host, and keeps connections open for later requests.
    pub fn new(settings: Settings) -> Self {
        Self::build(settings, None)
    }

    /// Calls `dial` with the host name and the port of the server or its proxy, for each request.
    pub fn over(
        settings: Settings,
        dial: impl Fn(&str, u16) -> io::Result<Box<dyn Stream>> + Send + Sync + 'static,
    ) -> Self {
        Self::build(settings, Some(Box::new(dial)))
    }

    fn build(settings: Settings, dial: Option<Dial>) -> Self {
        let Settings { trust, proxies, idle_timeout, deadline } = settings;
        let idle_timeout = idle_timeout.min(MAX_IDLE_TIMEOUT);
        let config = Agent::config_builder()
            .tls_config(trust.into_config())
            .user_agent(USER_AGENT)
            .accept("")
            .allow_non_standard_methods(true)
            // `Route` handles proxies, `Request` redirects, and `Response` statuses.
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .max_idle_connections(MAX_IDLE_CONNECTIONS)
            .max_idle_connections_per_host(MAX_IDLE_CONNECTIONS)
            // Dialing may have to log in to a node first, which has its own limit.
            .timeout_connect(dial.is_none().then_some(idle_timeout))
            .timeout_per_write(Some(idle_timeout));
        let route = Route { proxies, dial, tls: RustlsConnector::default() };
        let agent = Agent::with_parts(config.build(), route, ResolvedByRoute);
        Self { agent, idle_timeout, deadline }
    }

    /// Any status is a success here, redirects included.
    pub fn send(&self, request: &mut Request<'_>) -> Result<Response, Error> {
        let Request { method, url, headers, body, .. } = request;
        let mut head = http::Request::builder().method(&*method).uri(&url[..Position::AfterQuery]);
        for (name, value) in &*headers {
            head = head.header(name, value);
        }
        let mut idle_timeout = self.idle_timeout;
        let answer = match body {
            // Without a length of 0, some servers wait for a body.
            Body::None if [Method::POST, Method::PUT, Method::PATCH].contains(method) => {
                self.run(head, &[0_u8; 0][..], idle_timeout)
            }
            Body::None => self.run(head, SendBody::none(), idle_timeout),
            Body::Bytes(bytes) => self.run(head, *bytes, idle_timeout),
            Body::Stream(reader, size) => {
                idle_timeout *= UPLOAD_PATIENCE;
                let mut upload = Upload { reader: &mut **reader, left: *size };
                let head = head.header(CONTENT_LENGTH, *size);
                self.run(head, SendBody::from_reader(&mut upload), idle_timeout)
            }
        };
        let (head, body) =
            answer.map_err(|fault| Error { host: host_of(url), fault })?.into_parts();
        Ok(Response {
            status: head.status,
            headers: head.headers,
            url: url.clone(),
            method: method.clone(),
            body: Box::new(body.into_reader()),
            idle_timeout,
        })
    }

    /// A GET that follows redirects, unless one leads from HTTPS to plain HTTP.
    pub fn download(&self, url: &Url) -> Result<Response, Error> {
        let mut request = Request::new(Method::GET, url.clone());
        loop {
            let response = self.send(&mut request)?;
            if !request.follow(&response, Redirects::Repeat)? {
                return Ok(response);
            }
            if url.scheme() == "https" && request.url.scheme() != "https" {
                return Err(response.unexpected("a redirect to plain HTTP"));
            }
        }
    }

    /// Closes the jump host's connections, so that requests in flight on other threads fail at
    /// once. So does every later request.
    pub fn cancel(&self) {
        self.agent.clone().shutdown();
    }

    fn run(
        &self,
        head: http::request::Builder,
        body: impl AsSendBody,
        read_timeout: Duration,
    ) -> Result<http::Response<ureq::Body>, Fault> {
        let request = head.body(body).map_err(|error| Fault::InvalidRequest(error.into()))?;
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timed = self.agent.configure_request(request).timeout_global(left);
        self.agent.run(timed.timeout_per_read(Some(read_timeout)).build()).map_err(|error| {
            let was_reading = matches!(error, ureq::Error::Timeout(ureq::Timeout::PerRead));
            Fault::classify(error, if was_reading { read_timeout } else { self.idle_timeout })
        })
    }
}

/// Marks the errors of a streamed body, to tell them from those of the connection.
struct Upload<'a> {
    reader: &'a mut dyn Read,
    left: u64,
}

impl Read for Upload<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.reader.read(buffer) {
            // ureq would ask for the missing bytes for ever.
            Ok(0) if self.left > 0 => Err(io::ErrorKind::UnexpectedEof.into()),
            read => read,
        };
        let count = count.map_err(|error| ureq::Error::from(Fault::Upload(error)).into_io())?;
        self.left = self.left.saturating_sub(count as u64);
        Ok(count)
    }
}
