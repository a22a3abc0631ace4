//! Modules that look at a cluster and change it. All need `connect` first, and those
//! about one node mean the task's host.

mod backup;
mod checkpoint;
mod connect;
mod control_plane;
mod cordon;
mod diagnostics;
mod drain;
mod edits;
pub(super) mod etcd;
mod health;
mod kubeadm;
mod lease;
mod node;
pub(super) mod params;
mod plan;
mod record;
pub(super) mod session;
mod watchers;

pub use params::Nodes;
