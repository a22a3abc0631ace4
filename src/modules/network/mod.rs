//! Modules that reach out from a node, or wait for something there.

mod get_url;
mod git;
mod http;
mod uri;
mod wait_for;

pub(super) use http::download;

use super::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<get_url::GetUrl>(),
    Definition::of::<git::Git>(),
    Definition::of::<uri::Uri>(),
    Definition::of::<wait_for::WaitFor>(),
];
