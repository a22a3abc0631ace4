//! Installs shared roles and collections, as `ansible-galaxy` does, and locks what it installed.
//!
//! # Overview
//!
//! - A [`Requirement`] is one entry of `requirements.yml`: a role or a collection from Galaxy, git, a
//!   URL or a local path.
//! - [`Servers`] are Galaxy and the private hubs, in the order in which they are asked.
//! - A [`Fetcher`] downloads into a cache, where each folder is named by the checksum of its files.
//!   [`Fetcher::resolve`] takes the newest versions that fit, with their dependencies, and returns a
//!   [`Lock`]. [`Fetcher::restore`] fetches exactly what an existing lock names.
//! - A [`Lock`] is `requirements.lock`, a JSON file with a [`Locked`] for each package.
//! - [`Destinations`] are the folders that playbooks search. [`Destinations::install`] copies a lock's
//!   packages there from the cache, and [`Destinations::list`] returns what is [`Installed`].
//!
//! Nothing that is installed is touched until everything is in the cache, so a failed install leaves
//! the old one whole.

mod archive;
mod fetch;
mod galaxy;
mod git;
mod hub;
mod install;
mod lock;
mod package;
mod range;
mod requirement;
mod resolve;
mod servers;
mod source_tree;
mod tree;

use std::io;
use std::path::Path;

pub use fetch::Fetcher;
pub use install::{Destinations, Installed, Present};
pub use lock::{Lock, Locked};
pub use requirement::{Kind, Requirement};
pub use resolve::{Policy, Resolved};
pub use servers::{Overrides, Servers};

use refit_value::source::Diagnostic;

type Result<T> = std::result::Result<T, Diagnostic>;

/// For `map_err`: "cannot VERB PATH: why".
fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Diagnostic + 'a {
    move |error| Diagnostic::invalid(format!("cannot {verb} {}: {error}", path.display()))
}

fn invalid(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::invalid(why.to_string())
}

/// `text` without the passwords and tokens of the web addresses in it.
fn without_logins(text: &str) -> String {
    static LOGIN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"(https?://)[^/\s]*@").expect("a valid pattern")
    });
    LOGIN.replace_all(text, "$1").into_owned()
}
