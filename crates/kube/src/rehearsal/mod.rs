//! Trying Kubernetes' programs on a node, where they can reach and change nothing.
//!
//! A [`Sandbox`] is the isolation, and runs any [`Program`]. A [`Rehearsal`] starts a control plane
//! in one: each [`Stage`]'s manifests in turn, on the data of a [`Snapshot`]. Whatever stops it is a
//! [`Halt`], and ends among the [`Findings`].

mod control_plane;
mod encryption;
mod external_etcd;
mod findings;
mod images;
mod isolate;
pub mod kubelet;
mod listing;
mod manifest;
mod probes;
mod sandbox;
mod server;
mod store;

pub use control_plane::{Rehearsal, Snapshot, Stage};
pub use encryption::encryption_configuration;
pub use external_etcd::stand_in_images;
pub use findings::{Findings, Halt, last_words};
pub use probes::{failure_of, probes_of};
pub use sandbox::{Mount, Needs, Program, Root, Running, Sandbox, WRITE_RATE};
pub use server::Probe;
