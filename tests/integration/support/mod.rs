//! The real parts that tests run against, and the harness that drives the binary.

pub mod ansible;
pub mod arm64;
mod conclusion;
pub mod kubeadm;
pub mod links;
pub mod podman;
pub mod project;
pub mod registry;
pub mod relay;
pub mod sshd;

use std::env;
use std::path::PathBuf;

pub use project::Project;

/// Where `scripts/setup` keeps what it installs for the tests.
pub fn cache() -> PathBuf {
    let named = env::var_os("XDG_CACHE_HOME").filter(|cache| !cache.is_empty());
    let usual = || env::home_dir().expect("a home folder").join(".cache");
    named.map_or_else(usual, PathBuf::from).join("refit-tests")
}
