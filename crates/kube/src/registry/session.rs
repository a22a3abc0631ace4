//! Requests to one registry: logging in, and following redirects without leaking the login.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use refit_http::{Body, Method, Redirects, Request, Response, StatusCode, host_of};
use url::{Url, form_urlencoded};

use super::auth::{Challenge, Token};
use super::reference::DOCKER_HUB;
use super::{Error, Login, Observer, Settings, credentials};

/// More than one, because the renewed token may be another thread's, and about to expire too.
const MAX_RENEWALS: u32 = 2;

pub struct Session<'a> {
    pub http: &'a refit_http::Client,
    pub settings: &'a Settings,
    pub observer: &'a dyn Observer,
    pub endpoint: Arc<Endpoint>,
}

/// A registry's address, and the login and tokens that are kept between requests to it.
pub struct Endpoint {
    registry: String,
    /// Docker's configuration may hold a login for each path, such as `team` in `HOST/team`.
    login_path: String,
    base: Url,
    challenge: Mutex<Option<Challenge>>,
    /// Looked up only once the registry asks, since a credential helper may prompt.
    login: OnceLock<Result<Option<Login>, Error>>,
    /// By scope.
    tokens: Mutex<HashMap<Vec<String>, Token>>,
}

impl Endpoint {
    pub fn new(registry: &str, login_path: String, settings: &Settings) -> Result<Self, Error> {
        let scheme = if settings.is_insecure(registry) { "http" } else { "https" };
        let host = if registry == DOCKER_HUB { "registry-1.docker.io" } else { registry };
        let base = format!("{scheme}://{host}/v2/").parse().map_err(|_| Error::Invalid {
            what: "registry",
            text: registry.to_owned(),
            reason: "its host or port is malformed",
        })?;
        Ok(Self { login_path, ..Self::at(registry, base) })
    }

    pub fn at(registry: &str, base: Url) -> Self {
        let (login_path, challenge, login, tokens) = Default::default();
        Self { registry: registry.to_owned(), login_path, base, challenge, login, tokens }
    }
}

impl Session<'_> {
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.endpoint.base.clone();
        url.set_path(&format!("/v2/{path}"));
        url
    }

    /// Sends a request, logged in for `scopes` if the registry asks for that.
    pub fn call(&self, mut request: Request<'_>, scopes: &[String]) -> Result<Response, Error> {
        let home = &self.endpoint.base;
        let mut renewals = 0;
        loop {
            let authorization = self.authorization(scopes)?;
            let response = self.follow(request.fork(), home, authorization.as_deref())?;
            // Only the registry may say where its login goes, not a host that it redirected to.
            if response.url.origin() != home.origin() || !is_refusal(response.status) {
                return Ok(response);
            }
            let challenge = Challenge::choose(response.header_values("www-authenticate"));
            let may_help = match challenge {
                Some(Challenge::Basic) => authorization.is_none(),
                Some(Challenge::Bearer { .. }) => renewals < MAX_RENEWALS,
                None => false,
            };
            if !may_help {
                return Err(self.refusal(response));
            }
            *self.endpoint.challenge.lock() = challenge;
            if let Some(refused) = authorization {
                renewals += 1;
                self.endpoint.tokens.lock().retain(|_, token| token.header() != refused);
            } else if self.authorization(scopes)?.is_none() {
                return Err(self.refusal(response));
            }
            if !request.is_repeatable() {
                return Err(Error::TokenExpired { registry: self.endpoint.registry.clone() });
            }
        }
    }

    /// Follows redirects. `authorization` is sent only to the scheme, host and port of `home`.
    pub fn follow(
        &self,
        mut request: Request<'_>,
        home: &Url,
        authorization: Option<&str>,
    ) -> Result<Response, Error> {
        loop {
            self.check_scheme(&request.url)?;
            if let Some(value) = authorization.filter(|_| request.url.origin() == home.origin()) {
                request.set_header("Authorization", value);
            }
            let response = self.http.send(&mut request)?;
            let (host, method, path) = (host_of(&request.url), &request.method, request.url.path());
            let status = response.status;
            tracing::debug!(target: "refit::registry::http", "{host}: {method} {path}: {status}");
            if !request.follow(&response, Redirects::Repeat)? {
                return Ok(response);
            }
        }
    }

    fn check_scheme(&self, url: &Url) -> Result<(), Error> {
        let host = host_of(url);
        if url.scheme() == "https"
            || self.endpoint.base.scheme() == "http"
            || self.settings.is_insecure(&host)
        {
            return Ok(());
        }
        Err(Error::PlainHttp { registry: self.endpoint.registry.clone(), host })
    }

    fn authorization(&self, scopes: &[String]) -> Result<Option<String>, Error> {
        let challenge = self.endpoint.challenge.lock().clone();
        match challenge {
            None => Ok(None),
            Some(Challenge::Basic) => {
                Ok(self.login()?.map(|login| format!("Basic {}", login.basic())))
            }
            Some(Challenge::Bearer { realm, service }) => {
                let mut tokens = self.endpoint.tokens.lock();
                if !tokens.get(scopes).is_some_and(Token::is_fresh) {
                    let token = self.fetch_token(&realm, service.as_deref(), scopes)?;
                    self.observer.secret(&token.text);
                    tokens.insert(scopes.to_vec(), token);
                }
                Ok(tokens.get(scopes).map(Token::header))
            }
        }
    }

    fn fetch_token(
        &self,
        realm: &Url,
        service: Option<&str>,
        scopes: &[String],
    ) -> Result<Token, Error> {
        let service = service.map(|service| ("service", service));
        let response = match self.login()? {
            Some(login) if login.is_refresh_token() => {
                let form = form_urlencoded::Serializer::new(String::new())
                    .extend_pairs([("grant_type", "refresh_token"), ("client_id", "refit")])
                    .extend_pairs([
                        ("refresh_token", &login.password),
                        ("scope", &scopes.join(" ")),
                    ])
                    .extend_pairs(service)
                    .finish();
                let request = Request::new(Method::POST, realm.clone())
                    .carrying("application/x-www-form-urlencoded", Body::Bytes(form.as_bytes()));
                self.follow(request, realm, None)?
            }
            login => {
                let mut url = realm.clone();
                let scopes = scopes.iter().map(|scope| ("scope", scope));
                url.query_pairs_mut().extend_pairs(service).extend_pairs(scopes);
                let authorization = login.map(|login| format!("Basic {}", login.basic()));
                self.follow(Request::new(Method::GET, url), realm, authorization.as_deref())?
            }
        };
        if is_refusal(response.status) {
            return Err(self.refusal(response));
        }
        let mut response = response.success()?;
        let token = Token::parse(&response.read_all(1 << 20)?);
        token.ok_or_else(|| response.unexpected("no token").into())
    }

    fn login(&self) -> Result<Option<&Login>, Error> {
        let Endpoint { registry, login_path, login, .. } = &*self.endpoint;
        let found = login.get_or_init(|| {
            let login = match self.settings.logins.get(registry) {
                Some(login) => Some(login.clone()),
                None => credentials::from_docker_config(
                    self.settings.docker_config.as_deref(),
                    registry,
                    login_path,
                )?,
            };
            if let Some(login) = &login {
                self.observer.secret(&login.password);
                self.observer.secret(&login.basic());
            }
            Ok(login)
        });
        found.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    fn refusal(&self, mut response: Response) -> Error {
        let (registry, detail) = (self.endpoint.registry.clone(), response.detail());
        match self.login() {
            Ok(Some(login)) => {
                Error::LoginRefused { registry, user: login.username.clone(), detail }
            }
            Ok(None) => Error::LoginNeeded { registry, detail },
            Err(error) => error,
        }
    }
}

fn is_refusal(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}
