//! Modules that reach out from a node, or wait for something there.

mod get_url;
mod git;
mod http;
mod uri;
mod wait_for;

pub(super) use http::download;
