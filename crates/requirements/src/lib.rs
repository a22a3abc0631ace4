//! Shared roles and collections: `requirements.yml` becomes a lock, and a lock becomes folders.
//!
//! Everything is fetched into a cache first, as a tree named by its checksum. Only then is anything
//! that is installed touched.

mod archive;
mod fetch;
mod galaxy;
mod git;
mod install;
mod lock;
mod package;
mod range;
mod requirement;
mod resolve;
mod tree;

use std::io;
use std::path::Path;

pub use fetch::Fetcher;
pub use install::{Destinations, Installed};
pub use lock::{Lock, Locked};
pub use requirement::{Kind, Requirement};

use refit_value::source::Diagnostic;

type Result<T> = std::result::Result<T, Diagnostic>;

/// For `map_err`: "cannot VERB PATH: why".
fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Diagnostic + 'a {
    move |error| Diagnostic::invalid(format!("cannot {verb} {}: {error}", path.display()))
}

/// `text` without the passwords and tokens of the web addresses in it.
fn without_logins(text: &str) -> String {
    static LOGIN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"(https?://)[^/\s]*@").expect("a valid pattern")
    });
    LOGIN.replace_all(text, "$1").into_owned()
}
