//! Kubernetes mechanisms, free of playbook notions.

mod version;

pub use version::{Version, VersionError};
