//! system-upgrade-controller's Plans, run over SSH.
//!
//! [`Manifests`] reads each `Plan` from its file. `Resolved` adds the Plan's version and Secrets, and
//! `Rollout` decides which Nodes still need it. On a node, each step runs as a `job`, which goes on
//! even if refit or the connection dies.

mod channel;
mod environment;
mod hash;
pub(crate) mod job;
mod labels;
pub(crate) mod progress;
mod read;
mod resolve;
mod rollout;
mod spec;
pub mod status;
mod store;

pub(crate) use environment::Identity;
pub use read::Manifests;
pub(crate) use resolve::Resolved;
pub(crate) use rollout::{Rollout, Standing};
pub(crate) use spec::{Container, Drain, Plan, Step};
