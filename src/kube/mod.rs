//! Kubernetes mechanisms, free of playbook notions.

mod api;
pub mod backup;
mod cluster;
pub mod control_plane;
pub mod cordon;
pub mod cri;
pub mod diagnostics;
pub mod drain;
mod error;
pub mod etcd;
pub mod health;
pub mod kubeadm;
mod kubectl;
pub mod lease;
mod machine;
pub mod maintenance;
pub mod manifest_edits;
pub mod marks;
mod members;
pub mod objects;
pub mod plan;
pub mod preflight;
mod program;
pub mod restore;
pub mod selector;
pub mod status;
pub mod upgrade;
mod version;
mod wait;
pub mod watchers;

pub use api::Api;
pub use cluster::{ADMIN_KUBECONFIG, Cluster, Member, Survey};
pub use error::{KubeError, Refusal};
pub use machine::Machine;
pub use version::{Version, VersionError};
pub use wait::{Observer, Unobserved, Wait};
