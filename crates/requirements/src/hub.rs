//! Requests to one Galaxy server, with its login. The login goes to no other address.

use std::cell::{OnceCell, RefCell};
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use refit_config::{GalaxyServer, Login};
use refit_http::{
    Body, Client, Fault, Method, Redirects, Request, Response, Settings, StatusCode,
    basic_authorization, host_of, take_login,
};
use refit_value::Value;
use refit_value::source::Diagnostic;
use url::{Url, form_urlencoded};

use super::galaxy::Api;
use super::requirement::field;
use super::{Result, cannot, invalid, tree, without_logins};

const MAX_ANSWER_BYTES: u64 = 32 << 20;
/// Before each further try, when a server is busy and does not say how long to wait.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

/// How to connect, where a server's own section does not say.
#[derive(Clone, Copy)]
pub struct Transport {
    pub validate_certs: bool,
    /// Seconds.
    pub timeout: u32,
}

pub struct Hub {
    pub name: String,
    /// It ends with a slash, and holds no login.
    pub url: Url,
    login: Login,
    transport: Transport,
    /// Made on first use, since it reads the system's certificates.
    client: OnceCell<Client>,
    /// An access token, and when to get another.
    access: RefCell<Option<(String, Instant)>>,
    pub api: OnceCell<Api>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Page,
    Archive,
}

impl Hub {
    pub fn new(server: GalaxyServer, usual: Transport) -> Result<Self> {
        let GalaxyServer { name, url, login, validate_certs, timeout } = server;
        let name = without_logins(&name);
        let parsed = Url::parse(&format!("{}/", url.trim_end_matches('/'))).ok();
        let mut url =
            parsed.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                invalid(format!("the Galaxy server `{name}` has no http or https address"))
                    .help("give its address, or its name in `server_list`")
            })?;
        let login = match (login, take_login(&mut url)) {
            (Login::Anonymous, Some((username, password))) => {
                Login::Password { username, password }
            }
            (login, _) => login,
        };
        let transport = Transport {
            validate_certs: validate_certs.unwrap_or(usual.validate_certs),
            timeout: timeout.unwrap_or(usual.timeout),
        };
        let (client, access, api) = Default::default();
        Ok(Self { name, url, login, transport, client, access, api })
    }

    /// `None` if the server has no such page.
    pub fn page(&self, url: &Url) -> Result<Option<Vec<u8>>> {
        let read = |mut response: Response| response.read_all(MAX_ANSWER_BYTES).map_err(invalid);
        self.get(url, Wanted::Page)?.map(read).transpose()
    }

    pub fn download(&self, address: &str, sha256: Option<&str>, to: &Path) -> Result<()> {
        let url = Url::parse(address).map_err(invalid)?;
        let mut response = self.get(&url, Wanted::Archive)?.ok_or_else(|| not_found(&url))?;
        let mut file = File::create(to).map_err(cannot("write", to))?;
        io::copy(&mut response, &mut file).map_err(invalid)?;
        let found = tree::file_checksum(to).map_err(cannot("read", to))?;
        if sha256.is_some_and(|expected| expected != found) {
            return Err(invalid("the archive does not have the checksum that Galaxy gives"));
        }
        Ok(())
    }

    /// An archive's address as the lock may hold it.
    pub fn public_address(&self, address: &str) -> String {
        let address = without_logins(address);
        match address.split_once('?') {
            Some((plain, query)) if self.mask(query) != query => plain.to_owned(),
            _ => address,
        }
    }

    fn get(&self, url: &Url, wanted: Wanted) -> Result<Option<Response>> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let response = self.follow(url, wanted)?;
            let (status, is_own) = (response.status, response.url.origin() == self.url.origin());
            if status == StatusCode::NOT_FOUND {
                return Ok(None);
            }
            let error = match response.success() {
                Ok(response) => return Ok(Some(response)),
                Err(error) => error,
            };
            if let Fault::Status { retry_after, .. } = &error.fault
                && error.fault.is_transient()
                && let Some(pause) = pauses.next()
            {
                std::thread::sleep(retry_after.unwrap_or(pause).min(LONGEST_PAUSE));
                continue;
            }
            let is_refusal = is_own && matches!(status.as_u16(), 401 | 403);
            let help = if matches!(self.login, Login::Anonymous) {
                "it wants a login; give it a `token` in its section of `server_list`, or use --token"
            } else {
                "check the login for this server, which may have expired"
            };
            return Err(
                invalid(self.mask(&error.to_string())).maybe_help(is_refusal.then(|| help.into()))
            );
        }
    }

    fn follow(&self, url: &Url, wanted: Wanted) -> Result<Response> {
        let mut request = Request::new(Method::GET, url.clone());
        if url.origin() == self.url.origin()
            && let Some(authorization) = self.authorization()?
        {
            request.set_header("Authorization", &authorization);
        }
        let has_servers_login = !matches!(self.login, Login::Anonymous);
        loop {
            let response = self.client().send(&mut request).map_err(invalid)?;
            if !request.follow(&response, Redirects::Repeat).map_err(invalid)? {
                return Ok(response);
            }
            if url.scheme() == "https" && request.url.scheme() != "https" {
                return Err(invalid(response.unexpected("a redirect to plain HTTP")));
            }
            // The redirect is signed, and the object store may be behind the hub's own address.
            if wanted == Wanted::Archive && has_servers_login {
                request.remove_header("Authorization");
            }
        }
    }

    fn authorization(&self) -> Result<Option<String>> {
        Ok(Some(match &self.login {
            Login::Anonymous => return Ok(None),
            Login::Token(token) => format!("Token {token}"),
            Login::Password { username, password } => basic_authorization(username, password),
            Login::RefreshToken { auth_url, client_id, token } => {
                let form = [("grant_type", "refresh_token"), ("refresh_token", token)];
                self.bearer(auth_url, client_id, &form)?
            }
            Login::ClientSecret { auth_url, client_id, secret } => {
                let form = [
                    ("grant_type", "client_credentials"),
                    ("client_secret", secret),
                    ("scope", "api.console"),
                ];
                self.bearer(auth_url, client_id, &form)?
            }
        }))
    }

    fn bearer(&self, auth_url: &str, client_id: &str, form: &[(&str, &str)]) -> Result<String> {
        let valid = self.access.borrow().clone().filter(|(_, until)| Instant::now() < *until);
        let (token, until) = valid.map_or_else(|| self.log_in(auth_url, client_id, form), Ok)?;
        let header = format!("Bearer {token}");
        self.access.replace(Some((token, until)));
        Ok(header)
    }

    fn log_in(
        &self,
        auth_url: &str,
        client_id: &str,
        form: &[(&str, &str)],
    ) -> Result<(String, Instant)> {
        let failed =
            |why: String| invalid(format!("cannot log in for {}: {}", self.name, self.mask(&why)));
        let url = Url::parse(auth_url).map_err(|error| failed(format!("`auth_url`: {error}")))?;
        let mut body = form_urlencoded::Serializer::new(String::new());
        let body = body.append_pair("client_id", client_id).extend_pairs(form).finish();
        let mut request = Request::new(Method::POST, url)
            .carrying("application/x-www-form-urlencoded", Body::Bytes(body.as_bytes()));
        let answer = (self.client().send(&mut request))
            .and_then(|response| response.success()?.read_all(MAX_ANSWER_BYTES))
            .map_err(|error| failed(error.to_string()))?;
        let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
        let token = field(&answer, "access_token");
        let life = field(&answer, "expires_in").and_then(|it| it.parse::<u32>().ok()).unwrap_or(60);
        Ok((
            token.ok_or_else(|| failed("the answer has no `access_token`".into()))?,
            Instant::now() + Duration::from_secs(life.into()) / 2,
        ))
    }

    fn client(&self) -> &Client {
        self.client.get_or_init(|| {
            let Transport { validate_certs, timeout } = self.transport;
            let usual = Settings::of_jump_host(Duration::from_secs(timeout.into()));
            Client::new(Settings { trust: usual.trust.verifying(validate_certs), ..usual })
        })
    }

    /// A server's complaint may quote what it was sent.
    fn mask(&self, text: &str) -> String {
        let mut secrets = match &self.login {
            Login::Anonymous => Vec::new(),
            Login::Password { username, password } => vec![
                basic_authorization(username, password).replace("Basic ", ""),
                password.clone(),
            ],
            Login::Token(secret)
            | Login::RefreshToken { token: secret, .. }
            | Login::ClientSecret { secret, .. } => vec![secret.clone()],
        };
        secrets.extend(self.access.borrow().as_ref().map(|(token, _)| token.clone()));
        let encoded = |secret: &String| {
            form_urlencoded::byte_serialize(secret.as_bytes()).collect::<String>()
        };
        let spellings =
            secrets.iter().filter(|it| !it.is_empty()).flat_map(|it| [encoded(it), it.clone()]);
        spellings.fold(text.to_owned(), |text, secret| text.replace(&secret, "********"))
    }
}

pub fn not_found(url: &Url) -> Diagnostic {
    invalid(format!("{} was not found in {}", url.path(), host_of(url)))
}
