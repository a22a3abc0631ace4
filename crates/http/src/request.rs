//! A request, and how a redirect changes it.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::http::Method;
use url::Url;

use crate::{Error, Fault, Response};

pub(crate) const MAX_REDIRECTS: u32 = 10;

pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Body<'a>,
    redirects: u32,
}

pub enum Body<'a> {
    None,
    Bytes(&'a [u8]),
    /// A reader and its exact length. It can be sent only once.
    Stream(&'a mut dyn Read, u64),
}

/// What a redirect does to a request's method and body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Redirects {
    /// As in a browser: after 301, 302 or 303, anything but a HEAD becomes a GET.
    Browser,
    /// For an API: the same request is sent again. It never takes a POST to another host, since
    /// the body may be a credential.
    Repeat,
}

impl<'a> Request<'a> {
    /// A login in the URL becomes basic authentication.
    pub fn new(method: Method, url: Url) -> Self {
        let headers = vec![("Accept".to_owned(), "*/*".to_owned())];
        let mut request = Self { method, url, headers, body: Body::None, redirects: 0 };
        request.move_login_to_header();
        request
    }

    pub fn carrying(mut self, content_type: &str, body: Body<'a>) -> Self {
        self.set_header("Content-Type", content_type);
        Self { body, ..self }
    }

    pub fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name))
    }

    /// Replaces any header of that name.
    pub fn set_header(&mut self, name: &str, value: &str) {
        self.remove_header(name);
        self.headers.push((name.to_owned(), value.to_owned()));
    }

    pub fn remove_header(&mut self, name: &str) {
        self.headers.retain(|(own, _)| !own.eq_ignore_ascii_case(name));
    }

    pub fn is_repeatable(&self) -> bool {
        !matches!(self.body, Body::Stream(..))
    }

    /// A copy that shares the body, so that it can be changed or redirected and leave this as it is.
    pub fn fork(&mut self) -> Request<'_> {
        Request {
            method: self.method.clone(),
            url: self.url.clone(),
            headers: self.headers.clone(),
            body: match &mut self.body {
                Body::None => Body::None,
                Body::Bytes(bytes) => Body::Bytes(bytes),
                Body::Stream(reader, size) => Body::Stream(&mut **reader, *size),
            },
            redirects: self.redirects,
        }
    }

    /// Points the request at the target of a redirect. `false` if `response` is the final answer.
    ///
    /// Credentials and cookies are dropped when the scheme, host or port changes.
    pub fn follow(&mut self, response: &Response, style: Redirects) -> Result<bool, Error> {
        let status = response.status.as_u16();
        let next = match (style, status, response.location()) {
            _ if !self.is_repeatable() => return Ok(false),
            (Redirects::Browser, 301..=303 | 307 | 308, Ok(next)) => next,
            (Redirects::Repeat, 300..=399, next) => next?,
            _ => return Ok(false),
        };
        self.redirects += 1;
        if self.redirects > MAX_REDIRECTS {
            return Err(response.error(Fault::TooManyRedirects));
        }
        if next.origin() != self.url.origin() {
            if style == Redirects::Repeat && self.method == Method::POST {
                return Err(response.unexpected("a redirect to another host"));
            }
            ["authorization", "cookie", "host"].iter().for_each(|name| self.remove_header(name));
        }
        if style == Redirects::Browser && status <= 303 {
            ["content-type", "content-length"].iter().for_each(|name| self.remove_header(name));
            if self.method != Method::HEAD {
                (self.method, self.body) = (Method::GET, Body::None);
            }
        }
        self.url = next;
        self.move_login_to_header();
        Ok(true)
    }

    fn move_login_to_header(&mut self) {
        if let Some((user, password)) = take_login(&mut self.url) {
            self.set_header("Authorization", &basic_authorization(&user, &password));
        }
    }
}

/// The value of an `Authorization` header.
pub fn basic_authorization(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// Removes the user and the password from a URL, and returns them decoded.
pub fn take_login(url: &mut Url) -> Option<(String, String)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (user, password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
    // These fail only for a URL that cannot hold a login.
    _ = (url.set_username(""), url.set_password(None));
    (!user.is_empty() || !password.is_empty()).then_some((user, password))
}
