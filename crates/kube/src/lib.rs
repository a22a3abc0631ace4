//! Upgrades and looks after kubeadm clusters, and mirrors their images.
//!
//! The procedures are YAML, in `playbooks/` and `roles/`. Their tasks call the `refit.k8s.*`
//! modules in [`modules`], which only read parameters and report results. The rest of this crate
//! does the work, and knows nothing of playbooks.
//!
//! - A [`Machine`] is a node as SSH sees it, with no help from the API server. A [`Survey`] takes
//!   stock of the inventory's machines.
//! - A [`Cluster`] matches those machines to Nodes, as its [`Member`]s.
//! - [`Api`] calls the API server. It runs `kubectl` on whichever control plane answers, because a
//!   jump host often has no route to the API.
//! - [`Wait`] polls for a condition, and tells an [`Observer`] what it is waiting for. A failure is
//!   a [`KubeError`].
//!
//! Each subject is a module on top of these, such as [`upgrade`], [`preflight`], [`drain`],
//! [`backup`] and [`restore`]. [`registry`] stands alone: it copies OCI images.

mod api;
pub mod backup;
mod certificate;
mod cluster;
pub mod control_plane;
pub mod cordon;
pub mod cri;
pub mod diagnostics;
pub mod drain;
pub mod edits;
mod error;
pub mod etcd;
mod flags;
mod grpc;
pub mod health;
pub mod kubeadm;
mod kubectl;
pub mod kubelet;
pub mod kubelet_server;
pub mod lease;
mod machine;
pub mod maintenance;
pub mod marks;
mod members;
pub mod modules;
pub mod objects;
pub mod plan;
pub mod preflight;
mod program;
pub mod registry;
pub mod restore;
pub mod selector;
pub mod status;
pub mod upgrade;
mod version;
mod wait;
pub mod watchers;

pub use api::Api;
pub use cluster::{ADMIN_KUBECONFIG, Cluster, Member, Survey};
pub use error::{EtcdError, KubeError, Refusal, Timeout};
pub use machine::Machine;
pub use program::FURTHER_FOLDERS;
pub use version::{Version, VersionError};
pub use wait::{Observer, Unobserved, Wait};
