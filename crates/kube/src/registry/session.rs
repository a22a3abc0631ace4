//! Requests to one registry: logging in, and following redirects without leaking the login.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use url::{Url, form_urlencoded};

use super::auth::{Challenge, Token};
use super::http::{Http, Payload, Response, host_of};
use super::reference::DOCKER_HUB;
use super::{Error, Login, Observer, Settings, credentials};

const MAX_REDIRECTS: usize = 10;
/// More than one, because the renewed token may be another thread's, and about to expire too.
const MAX_RENEWALS: u32 = 2;

pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    pub accept: Option<&'a str>,
    pub content_type: Option<&'a str>,
    pub payload: Payload<'a>,
}

impl<'a> Request<'a> {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, accept: None, content_type: None, payload: Payload::None }
    }

    pub fn carrying(self, content_type: &'a str, payload: Payload<'a>) -> Self {
        Self { content_type: Some(content_type), payload, ..self }
    }

    fn is_repeatable(&self) -> bool {
        !matches!(self.payload, Payload::Stream(..))
    }
}

pub struct Session<'a> {
    http: &'a Http,
    settings: &'a Settings,
    observer: &'a dyn Observer,
    state: Arc<State>,
}

/// What is remembered of a registry between requests.
pub struct State {
    registry: String,
    /// The path of the repositories that share its login.
    login_path: String,
    base: Url,
    challenge: Mutex<Option<Challenge>>,
    /// Looked up only once the registry asks, since a credential helper may prompt.
    login: OnceLock<Result<Option<Login>, Error>>,
    /// By scope.
    tokens: Mutex<HashMap<Vec<String>, Token>>,
}

impl State {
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

impl<'a> Session<'a> {
    pub fn new(
        http: &'a Http,
        settings: &'a Settings,
        observer: &'a dyn Observer,
        state: Arc<State>,
    ) -> Self {
        Self { http, settings, observer, state }
    }

    pub fn url(&self, path: &str) -> Url {
        let mut url = self.state.base.clone();
        url.set_path(&format!("/v2/{path}"));
        url
    }

    /// Sends a request, logged in for `scopes` if the registry asks for that.
    pub fn call(&self, mut request: Request<'_>, scopes: &[String]) -> Result<Response<'a>, Error> {
        let home = &self.state.base;
        let mut renewals = 0;
        loop {
            let authorization = self.authorization(scopes)?;
            let response = self.follow(&mut request, home, authorization.as_deref())?;
            // Only the registry may say where its login goes, not a host that it redirected to.
            if response.url().origin() != home.origin() || !is_refusal(response.status()) {
                return Ok(response);
            }
            let challenge = Challenge::choose(response.headers("www-authenticate"));
            let may_help = match challenge {
                Some(Challenge::Basic) => authorization.is_none(),
                Some(Challenge::Bearer { .. }) => renewals < MAX_RENEWALS,
                None => false,
            };
            if !may_help {
                return Err(self.refusal(response));
            }
            *self.state.challenge.lock() = challenge;
            if let Some(refused) = authorization {
                renewals += 1;
                self.state.tokens.lock().retain(|_, token| token.header() != refused);
            } else if self.authorization(scopes)?.is_none() {
                return Err(self.refusal(response));
            }
            if !request.is_repeatable() {
                return Err(Error::TokenExpired { registry: self.state.registry.clone() });
            }
        }
    }

    /// Follows redirects. `authorization` is sent only to the scheme, host and port of `home`.
    pub fn follow(
        &self,
        request: &mut Request<'_>,
        home: &Url,
        authorization: Option<&str>,
    ) -> Result<Response<'a>, Error> {
        let mut url = request.url.clone();
        for _ in 0..MAX_REDIRECTS {
            self.check_scheme(&url)?;
            let authorization = authorization.filter(|_| url.origin() == home.origin());
            let headers: HeaderMap = [
                (ACCEPT, request.accept),
                (CONTENT_TYPE, request.content_type),
                (AUTHORIZATION, authorization),
            ]
            .into_iter()
            .filter_map(|(name, value)| Some((name, HeaderValue::from_str(value?).ok()?)))
            .collect();
            let response = self.http.send(&request.method, &url, headers, &mut request.payload)?;
            if !response.status().is_redirection() || !request.is_repeatable() {
                return Ok(response);
            }
            url = response.location()?;
            // A body may be a refresh token.
            if request.method == Method::POST && url.origin() != home.origin() {
                return Err(response.malformed("a redirect to another host"));
            }
        }
        Err(Error::Protocol { host: host_of(&url), problem: "too many redirects".to_owned() })
    }

    fn check_scheme(&self, url: &Url) -> Result<(), Error> {
        let host = host_of(url);
        if url.scheme() == "https"
            || self.state.base.scheme() == "http"
            || self.settings.is_insecure(&host)
        {
            return Ok(());
        }
        Err(Error::PlainHttp { registry: self.state.registry.clone(), host })
    }

    fn authorization(&self, scopes: &[String]) -> Result<Option<String>, Error> {
        let challenge = self.state.challenge.lock().clone();
        match challenge {
            None => Ok(None),
            Some(Challenge::Basic) => {
                Ok(self.login()?.map(|login| format!("Basic {}", login.basic())))
            }
            Some(Challenge::Bearer { realm, service }) => {
                let mut tokens = self.state.tokens.lock();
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
        let (mut request, authorization) = match self.login()? {
            Some(login) if login.is_refresh_token() => {
                let form = form_urlencoded::Serializer::new(String::new())
                    .extend_pairs([("grant_type", "refresh_token"), ("client_id", "refit")])
                    .extend_pairs([
                        ("refresh_token", &login.password),
                        ("scope", &scopes.join(" ")),
                    ])
                    .extend_pairs(service)
                    .finish();
                let request = Request::new(Method::POST, realm.clone());
                (
                    request
                        .carrying("application/x-www-form-urlencoded", Payload::Bytes(form.into())),
                    None,
                )
            }
            login => {
                let mut url = realm.clone();
                let scopes = scopes.iter().map(|scope| ("scope", scope));
                url.query_pairs_mut().extend_pairs(service).extend_pairs(scopes);
                (
                    Request::new(Method::GET, url),
                    login.map(|login| format!("Basic {}", login.basic())),
                )
            }
        };
        let response = self.follow(&mut request, realm, authorization.as_deref())?;
        if is_refusal(response.status()) {
            return Err(self.refusal(response));
        }
        let mut response = response.success()?;
        Token::parse(&response.bytes(1 << 20)?).ok_or_else(|| response.malformed("no token"))
    }

    fn login(&self) -> Result<Option<&Login>, Error> {
        let State { registry, login_path, login, .. } = &*self.state;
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

    fn refusal(&self, mut response: Response<'_>) -> Error {
        let (registry, detail) = (self.state.registry.clone(), response.detail());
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
