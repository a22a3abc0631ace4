//! HTTP and TLS, spoken on the jump host over connections that the node opens.

mod credentials;
mod proxy;
mod tls;
mod transport;

use std::io::{Cursor, Read};
use std::time::Duration;

use refit_host::HostError;
use refit_module::{Choice, Context, Failure, Params, Scratch};
use refit_value::Map;
use ureq::config::{AutoHeaderValue, Config};
use ureq::http::{self, HeaderMap, StatusCode};
use url::Url;

use self::proxy::Proxy;

const MOST_REDIRECTS: usize = 10;

/// The parameters that `uri` and `get_url` share.
#[derive(Params)]
#[param(refuse = "ciphers use_gssapi")]
pub struct Client {
    /// Headers to send.
    headers: Map,
    /// Headers that are not sent on after a redirect. Credentials never go to another host.
    unredirected_headers: Vec<String>,
    /// The `User-Agent`.
    #[param(default = "ansible-httpget")]
    http_agent: String,
    /// The user for basic authentication.
    #[param(alias = "user", alias = "username")]
    url_username: Option<String>,
    /// The password for basic authentication.
    #[param(secret, alias = "password")]
    url_password: Option<String>,
    /// Send the credentials at once, instead of after a 401.
    force_basic_auth: bool,
    /// Take credentials from the account's `.netrc`.
    #[param(default = true)]
    use_netrc: bool,
    /// Honour `http_proxy`, `https_proxy` and `no_proxy`.
    #[param(default = true)]
    use_proxy: bool,
    /// Undo a `Content-Encoding` of gzip. `false` is refused.
    #[param(default = true)]
    decompress: bool,
    #[param(flatten)]
    tls: tls::Tls,
}

#[derive(Clone)]
pub struct Request {
    pub url: String,
    pub method: String,
    /// The task's own `headers` win over these.
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    pub timeout: Duration,
    pub redirects: Redirects,
    pub unix_socket: Option<String>,
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
pub enum Redirects {
    #[param(alias = "yes", alias = "urllib2")]
    All,
    #[param(alias = "no")]
    None,
    /// Only those of GET and HEAD.
    Safe,
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// After any redirects.
    pub url: String,
    pub redirected: bool,
    pub body: Box<dyn Read>,
}

impl Request {
    pub fn get(url: &str, timeout: Duration) -> Self {
        Self {
            url: url.into(),
            method: "GET".into(),
            headers: Vec::new(),
            body: None,
            timeout,
            redirects: Redirects::All,
            unix_socket: None,
        }
    }

    /// Asks for the resource only if it is newer than a time, in seconds since the epoch.
    pub fn if_modified_since(&mut self, seconds: i64) {
        let date = chrono::DateTime::from_timestamp(seconds, 0).unwrap_or_default();
        self.headers
            .push(("If-Modified-Since".into(), date.format("%a, %d %b %Y %T GMT").to_string()));
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn message(&self) -> String {
        if self.status.is_success() {
            return format!("OK ({} bytes)", self.header("content-length").unwrap_or("unknown"));
        }
        format!(
            "HTTP Error {}: {}",
            self.status.as_u16(),
            self.status.canonical_reason().unwrap_or_default()
        )
    }

    /// The name to save it under. The server cannot choose the folder.
    pub fn file_name(&self) -> String {
        let offered = self.header("content-disposition").and_then(|header| {
            let name = header.split(';').find_map(|part| part.trim().strip_prefix("filename="))?;
            Some(name.trim_matches('"'))
        });
        let path = offered.or_else(|| self.url.split(['?', '#']).next()).unwrap_or_default();
        let name = path.rsplit('/').next().filter(|name| !matches!(*name, "" | "." | ".."));
        name.unwrap_or("index.html").to_owned()
    }

    /// Streams the body into a temporary file on the node.
    pub fn save(&mut self, cx: &Context<'_>, folder: Option<String>) -> Result<Scratch, Failure> {
        let scratch = Scratch::new(cx, folder, false)?;
        cx.host()?.upload(&scratch.path, &mut self.body)?;
        Ok(scratch)
    }
}

/// A request that got no answer. Its `status` is -1, as in Ansible.
fn unanswered(reason: impl std::fmt::Display) -> Failure {
    Failure::new(format!("Request failed: <urlopen error {reason}>")).with("status", -1)
}

fn not_connected(error: HostError) -> Failure {
    match error {
        HostError::File(error) => match error.errno {
            Some(errno) => unanswered(format!("[Errno {errno}] {}", error.message)),
            None => unanswered(error.message),
        },
        other => other.into(),
    }
}

impl Client {
    pub fn send(&self, cx: &Context<'_>, mut request: Request) -> Result<Response, Failure> {
        if !self.decompress {
            return Err(Failure::new("refit does not implement `decompress: false`"));
        }
        let mut url =
            Url::parse(&request.url).map_err(|why| unanswered(format!("bad url: {why}")))?;
        if url.scheme() == "file" {
            return read_file(cx, &url);
        }
        for (name, value) in self.headers.iter() {
            let name = name.to_string();
            request.headers.retain(|(own, _)| !own.eq_ignore_ascii_case(&name));
            request.headers.push((name, value.to_string()));
        }
        let mut login = self.login(cx, &mut url)?;
        for hop in 0..=MOST_REDIRECTS {
            request.headers.extend(login.take_if(|login| login.at_once).map(|login| login.header));
            let mut response = self.exchange(cx, &url, &request)?;
            if let Some(login) = login.take_if(|_| response.status == StatusCode::UNAUTHORIZED) {
                request.headers.push(login.header);
                response = self.exchange(cx, &url, &request)?;
            }
            let Some(next) = redirection(&request, &url, &response) else {
                return Ok(Response { redirected: hop > 0, ..response });
            };
            let is_elsewhere = next.origin() != url.origin();
            login.take_if(|_| is_elsewhere);
            let keeps_body = matches!(response.status.as_u16(), 307 | 308);
            if !keeps_body && request.method != "HEAD" {
                (request.method, request.body) = ("GET".into(), None);
            }
            request.headers.retain(|(name, _)| {
                let is = |other: &str| name.eq_ignore_ascii_case(other);
                !(self.unredirected_headers.iter().any(|other| is(other))
                    || (is_elsewhere && ["authorization", "cookie", "host"].into_iter().any(is))
                    || (!keeps_body && ["content-type", "content-length"].into_iter().any(is)))
            });
            url = next;
        }
        Err(unanswered(format!("more than {MOST_REDIRECTS} redirects")))
    }

    /// One request on one connection.
    fn exchange(
        &self,
        cx: &Context<'_>,
        url: &Url,
        request: &Request,
    ) -> Result<Response, Failure> {
        let (host, timeout) = (cx.host()?, cx.time_left(Some(request.timeout)).unwrap_or_default());
        let mut config = Config::builder()
            .proxy(None)
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(0)
            .allow_non_standard_methods(true)
            .user_agent(&self.http_agent)
            .accept(AutoHeaderValue::None)
            .accept_encoding("identity")
            .timeout_global(cx.time_left(None));
        match url.scheme() {
            "https" => config = config.tls_config(self.tls.config(cx)?),
            "http" => {}
            other => return Err(unanswered(format!("unknown url type: {other}"))),
        }
        let proxy = if self.use_proxy { Proxy::for_url(cx, url)? } else { None };
        let socket = match (&request.unix_socket, proxy) {
            (Some(path), _) => host.connect_unix(path).map_err(not_connected)?,
            (None, Some(proxy)) => proxy.connect(&*host, url, timeout)?,
            (None, None) => transport::connect(&*host, url, timeout)?,
        };
        let agent = transport::agent(config.build(), socket, timeout).map_err(unanswered)?;
        let address = &url[..url::Position::AfterQuery];
        let mut head = http::Request::builder().method(request.method.as_str()).uri(address);
        for (name, value) in &request.headers {
            head = head.header(name, value);
        }
        let expects_body = matches!(request.method.as_str(), "POST" | "PUT" | "PATCH");
        let answered = match request.body.as_deref().or(expects_body.then_some(&[])) {
            Some(body) => agent.run(head.body(body).map_err(unanswered)?),
            None => agent.run(head.body(()).map_err(unanswered)?),
        };
        let (head, body) = answered.map_err(unanswered)?.into_parts();
        let body = Box::new(body.into_reader());
        Ok(Response {
            status: head.status,
            headers: head.headers,
            url: url.to_string(),
            redirected: false,
            body,
        })
    }
}

fn redirection(request: &Request, url: &Url, response: &Response) -> Option<Url> {
    let is_allowed = match request.redirects {
        Redirects::All => true,
        Redirects::Safe => matches!(request.method.as_str(), "GET" | "HEAD"),
        Redirects::None => false,
    };
    let is_redirect = matches!(response.status.as_u16(), 301..=303 | 307 | 308);
    url.join(response.header("location").filter(|_| is_allowed && is_redirect)?).ok()
}

fn read_file(cx: &Context<'_>, url: &Url) -> Result<Response, Failure> {
    let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
    let bytes = cx.host()?.read(&path).map_err(not_connected)?;
    let headers = HeaderMap::from_iter([(http::header::CONTENT_LENGTH, bytes.len().into())]);
    let body = Box::new(Cursor::new(bytes));
    Ok(Response { status: StatusCode::OK, headers, url: url.to_string(), redirected: false, body })
}

/// Fetches a URL into a temporary file on the node, for modules that take a URL in place of a file.
pub fn download(cx: &Context<'_>, url: &str, validate_certs: bool) -> Result<Scratch, Failure> {
    let arguments = Map::new().with("validate_certs", validate_certs);
    let client = Client::read(&mut Client::signature().bind("download", arguments)?)?;
    let mut response = client.send(cx, Request::get(url, Duration::from_secs(10)))?;
    if !response.status.is_success() {
        let mut url = Url::parse(url).map_err(|error| Failure::new(error.to_string()))?;
        let _ = url.set_password(url.password().map(|_| "********"));
        return Err(Failure::new(format!("Failure downloading {url}, {}", response.message())));
    }
    response.save(cx, None)
}
