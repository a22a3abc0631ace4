//! Kubernetes mechanisms, free of playbook notions.

pub mod cri;
mod version;

pub use version::{Version, VersionError};
