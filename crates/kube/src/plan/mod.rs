//! system-upgrade-controller's Plans, run over SSH.
//!
//! Files become a [`Plan`]; its version and Secrets make it [`Resolved`]; the Nodes make that a
//! [`Rollout`]. On each node, a step becomes a [`job`] that the node sees through by itself.

mod channel;
mod environment;
mod hash;
pub mod job;
mod labels;
pub mod progress;
mod read;
mod resolve;
mod rollout;
mod spec;
pub mod status;
mod store;

pub use environment::{Identity, Process};
pub use read::Manifests;
pub use resolve::Resolved;
pub use rollout::{Rollout, Standing};
pub use spec::{Container, Drain, Plan, Step};
