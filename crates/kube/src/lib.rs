//! Upgrades and looks after kubeadm clusters, and mirrors their images.
//!
//! The procedures are YAML, in `playbooks/` and `roles/`. Their tasks call the `refit.k8s.*`
//! modules in `modules`, which only read parameters and report results. The rest of this crate
//! does the work, and knows nothing of playbooks.
//!
//! - A [`Machine`] is a node as SSH sees it, with no help from the API server. A [`Survey`] takes
//!   stock of the inventory's machines.
//! - A `Cluster` matches those machines to Nodes, as its `Member`s.
//! - `Api` calls the API server. It runs `kubectl` on whichever control plane answers, because a
//!   jump host often has no route to the API. In a large cluster, `direct` has shortcuts for lists.
//! - `Wait` polls for a condition, and tells an `Observer` what it is waiting for. A failure is
//!   a [`KubeError`], and `cause` finds the reason behind it.
//!
//! Each subject is a module on top of these, such as `upgrade`, [`preflight`], `drain`,
//! `backup` and `restore`. [`registry`] stands alone: it copies OCI images.

mod api;
mod backup;
mod cause;
mod certificate;
mod cluster;
mod containerd;
mod control_plane;
mod cordon;
mod cri;
mod diagnostics;
mod direct;
mod drain;
mod edits;
mod error;
mod etcd;
mod flags;
mod grpc;
mod health;
mod kubeadm;
mod kubectl;
mod kubelet;
mod kubelet_server;
mod last_run;
mod leaders;
mod lease;
mod machine;
mod maintenance;
mod marks;
mod members;
mod membership;
mod metrics;
mod modules;
mod narrator;
mod objects;
mod outage;
pub mod plan;
pub mod preflight;
mod program;
mod proposal;
mod quantity;
mod reconfigure;
pub mod registry;
mod rehearsal;
mod restore;
mod seen;
pub mod selector;
pub mod status;
mod upgrade;
mod version;
mod wait;
mod watchers;

pub use cluster::{ADMIN_KUBECONFIG, Survey};
pub use cordon::UPGRADE as UPGRADE_PURPOSE;
pub use error::KubeError;
pub use machine::Machine;
pub use maintenance::patching::PURPOSE as PATCH_PURPOSE;
pub use modules::cluster::{ClusterState, Nodes};
pub use modules::plans::Queue;
pub use upgrade::APPROVAL_VARIABLE;
pub use version::Version;

use api::Api;
use cluster::{Cluster, Member};
use error::{EtcdError, Refusal, Timeout};
use program::FURTHER_FOLDERS;
use wait::{Observer, Unobserved, Wait};
