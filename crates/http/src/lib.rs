//! The HTTP client that all of refit uses: the registry, `uri` and `get_url`, the `url` lookup,
//! Galaxy downloads and notifications.
//!
//! # Overview
//!
//! - A [`Client`] is made from [`Settings`]: which certificates to [`Trust`], which [`Proxies`] to
//!   use, how long a connection may stay silent, and when to give up. [`Client::new`] connects from
//!   the jump host. [`Client::over`] runs over connections that somebody else opens, which is how a
//!   request leaves from a node while HTTP and TLS stay on the jump host.
//! - [`Client::send`] sends one [`Request`] and returns the [`Response`], whatever its status. Both
//!   bodies are streamed, so memory does not grow with their size.
//! - The client never follows a redirect by itself, since its callers have work to do at each hop.
//!   They call [`Request::follow`], which keeps credentials from going to another host.
//! - An [`Error`] names the host and has a [`Fault`] to match on. It never holds a whole URL, since
//!   a query may contain a signature.
//!
//! Every call blocks. The protocol is ureq's, because its transport can be any blocking stream, as
//! a node's tunnel is. Concurrency is up to the caller: threads can share a client, and
//! [`Client::cancel`] ends the requests that they have in flight.

mod client;
mod connector;
mod error;
mod proxy;
mod request;
mod response;
mod tls;

pub use client::{Client, Settings};
pub use connector::Stream;
pub use error::{Error, Fault};
pub use proxy::Proxies;
pub use request::{Body, Redirects, Request, basic_authorization, take_login};
pub use response::Response;
pub use tls::{IdentityError, Trust, provider};
pub use ureq::http::{HeaderMap, Method, StatusCode};
use url::{Position, Url};

/// The URL's host, and its port unless that is the scheme's default.
pub fn host_of(url: &Url) -> String {
    url[Position::BeforeHost..Position::AfterPort].to_owned()
}
