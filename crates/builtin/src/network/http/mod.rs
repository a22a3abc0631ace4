//! What `uri` and `get_url` share. The node opens each connection, so its routes, proxy variables
//! and certificate authorities apply, while HTTP and TLS run on the jump host.

mod credentials;
mod tls;

use std::io;
use std::time::Duration;

use refit_host::HostError;
use refit_http::{Body, Fault, Proxies, Settings, StatusCode, Stream, Trust};
use refit_module::{Choice, Context, Failure, Params, Scratch};
use refit_value::Map;
use url::Url;

/// The parameters that `uri` and `get_url` share.
#[derive(Params)]
#[param(lacks = "ciphers decompress=true use_gssapi=false")]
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
    #[param(flatten)]
    tls: tls::Tls,
}

/// A request as a task describes it.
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

/// The final response, after any redirects.
pub struct Response {
    pub http: refit_http::Response,
    pub redirected: bool,
}

/// Why there is no response.
pub enum SendError {
    /// The server did not answer. Ansible reports that as the status -1, which a task may accept.
    Unanswered(String),
    /// The task fails for another reason, such as an unreachable node.
    Failed(Failure),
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
    pub fn message(&self) -> String {
        let status = self.http.status;
        if status.is_success() {
            let length = self.http.header("content-length").unwrap_or("unknown");
            return format!("OK ({length} bytes)");
        }
        format!("HTTP Error {}: {}", status.as_u16(), status.canonical_reason().unwrap_or_default())
    }

    /// The name to save it under. The server cannot choose the folder.
    pub fn file_name(&self) -> String {
        let offered = self.http.header("content-disposition").and_then(|header| {
            let name = header.split(';').find_map(|part| part.trim().strip_prefix("filename="))?;
            Some(name.trim_matches('"'))
        });
        let path = offered.unwrap_or(self.http.url.path());
        let name = path.rsplit('/').next().filter(|name| !matches!(*name, "" | "." | ".."));
        name.unwrap_or("index.html").to_owned()
    }

    /// Streams the body into a temporary file on the node.
    pub fn save(&mut self, cx: &Context<'_>, folder: Option<String>) -> Result<Scratch, Failure> {
        let scratch = Scratch::new(cx, folder, false)?;
        cx.host()?.upload(&scratch.path, &mut self.http)?;
        Ok(scratch)
    }
}

/// In Ansible's words, which roles match on.
fn unanswered(reason: impl std::fmt::Display) -> SendError {
    SendError::Unanswered(format!("Request failed: <urlopen error {reason}>"))
}

fn not_connected(error: HostError) -> SendError {
    match error {
        HostError::File(error) => match error.errno {
            Some(errno) => unanswered(format!("[Errno {errno}] {}", error.message)),
            None => unanswered(error.message),
        },
        other => SendError::Failed(other.into()),
    }
}

impl From<refit_http::Error> for SendError {
    fn from(error: refit_http::Error) -> Self {
        match error.fault {
            Fault::Dial(error) => error.downcast().map_or_else(unanswered, not_connected),
            fault => unanswered(fault),
        }
    }
}

impl From<Failure> for SendError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<SendError> for Failure {
    fn from(error: SendError) -> Self {
        match error {
            SendError::Unanswered(message) => Self::new(message).with("status", -1),
            SendError::Failed(failure) => failure,
        }
    }
}

impl Client {
    /// A kind of URL that is left to Ansible's own module.
    pub fn lacks(arguments: &Map) -> Option<String> {
        arguments.get("url")?.as_str()?.starts_with("ftp://").then(|| "`ftp://`".into())
    }

    pub fn send(&self, cx: &Context<'_>, task: Request) -> Result<Response, SendError> {
        let mut url = Url::parse(&task.url).map_err(|why| unanswered(format!("bad url: {why}")))?;
        if url.scheme() == "file" {
            let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
            let bytes = cx.host()?.read(&path).map_err(not_connected)?;
            let http = refit_http::Response::of_bytes(url, bytes);
            return Ok(Response { http, redirected: false });
        }
        let mut login = self.login(cx, &mut url)?;
        let mut request = refit_http::Request::new(task.method.parse().map_err(unanswered)?, url);
        request.body = task.body.as_deref().map_or(Body::None, Body::Bytes);
        request.headers.clone_from(&task.headers);
        for (name, value) in self.headers.iter() {
            request.set_header(&name.to_string(), &value.to_string());
        }
        let follows = match task.redirects {
            Redirects::All => true,
            Redirects::Safe => matches!(task.method.as_str(), "GET" | "HEAD"),
            Redirects::None => false,
        };
        request.headers.extend(login.take_if(|login| login.at_once).map(|login| login.header));
        let mut redirected = false;
        loop {
            let mut http = self.exchange(cx, &task, request.fork())?;
            if let Some(login) = login.take_if(|_| http.status == StatusCode::UNAUTHORIZED) {
                request.headers.push(login.header);
                http = self.exchange(cx, &task, request.fork())?;
            }
            if !(follows && request.follow(&http, refit_http::Redirects::Browser)?) {
                return Ok(Response { http: http.decompressed(), redirected });
            }
            // A login that has not been asked for yet is not offered to another host either.
            login.take_if(|_| request.url.origin() != http.url.origin());
            self.unredirected_headers.iter().for_each(|name| request.remove_header(name));
            redirected = true;
        }
    }

    /// One request on one connection. The node's authorities are read only for an `https` URL.
    fn exchange(
        &self,
        cx: &Context<'_>,
        task: &Request,
        mut request: refit_http::Request<'_>,
    ) -> Result<refit_http::Response, SendError> {
        for (name, value) in [("User-Agent", &*self.http_agent), ("Accept-Encoding", "identity")] {
            if !request.has_header(name) {
                request.set_header(name, value);
            }
        }
        let trust = match request.url.scheme() {
            "https" => self.tls.trust(cx)?,
            "http" => Trust::default(),
            other => return Err(unanswered(format!("unknown url type: {other}"))),
        };
        let uses_proxy = self.use_proxy && task.unix_socket.is_none();
        let proxies = if uses_proxy { proxies(cx, &request.url)? } else { Proxies::default() };
        let idle_timeout = cx.time_left(Some(task.timeout)).unwrap_or_default();
        let (host, unix_socket) = (cx.host()?, task.unix_socket.clone());
        let dial = move |name: &str, port: u16| -> io::Result<Box<dyn Stream>> {
            let socket = match &unix_socket {
                Some(path) => host.connect_unix(path),
                None => host.connect(name, port, idle_timeout),
            };
            let mut socket = socket.map_err(io::Error::other)?;
            socket.set_read_timeout(Some(idle_timeout))?;
            Ok(Box::new(socket))
        };
        let settings = Settings { trust, proxies, idle_timeout, deadline: cx.deadline };
        Ok(refit_http::Client::over(settings, dial).send(&mut request)?)
    }
}

/// From the task's and the node's environment. As in Python, lower case wins.
fn proxies(cx: &Context<'_>, url: &Url) -> Result<Proxies, SendError> {
    let variable = |name: &str| -> Result<_, Failure> {
        Ok(cx.node_variable(name)?.or(cx.node_variable(&name.to_uppercase())?).unwrap_or_default())
    };
    let address = variable(&format!("{}_proxy", url.scheme()))?;
    let proxies = Proxies::named(&address, &variable("no_proxy")?);
    match proxies.for_url(url) {
        Ok(proxy) if proxy.as_ref().is_none_or(|proxy| proxy.scheme() == "http") => Ok(proxies),
        _ => Err(unanswered("the proxy is not an http:// address")),
    }
}

/// Fetches a URL into a temporary file on the node, for modules that take a URL in place of a file.
pub fn download(cx: &Context<'_>, url: &str, validate_certs: bool) -> Result<Scratch, Failure> {
    let arguments = Map::new().with("validate_certs", validate_certs);
    let client = Client::read(&mut Client::signature().bind("download", arguments)?)?;
    let mut response = client.send(cx, Request::get(url, Duration::from_secs(10)))?;
    if !response.http.status.is_success() {
        let mut url = Url::parse(url).map_err(|error| Failure::new(error.to_string()))?;
        let _ = url.set_password(url.password().map(|_| "********"));
        return Err(Failure::new(format!("Failure downloading {url}, {}", response.message())));
    }
    response.save(cx, None)
}
