//! Modules that look at a cluster and change it. `refit.k8s.connect` must run before the others.
//! A module that acts on one node acts on the task's host.

mod backup;
pub(super) mod board;
mod checkpoint;
mod closing;
mod connect;
mod control_plane;
mod cordon;
mod diagnostics;
mod drain;
mod edits;
pub(super) mod etcd;
mod gate;
mod gate_settings;
mod health;
mod health_queries;
mod kubeadm;
mod lease;
mod node;
pub(super) mod params;
mod plan;
mod plan_inputs;
pub(super) mod question;
mod record;
pub(super) mod session;
mod show_plan;
mod stop;
mod upgrade_plan;
mod watchers;

pub use params::Nodes;
pub use session::ClusterState;
