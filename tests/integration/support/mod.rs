//! The real parts that tests run against, and the harness that drives the binary.

pub mod kubeadm;
pub mod project;
pub mod registry;
pub mod relay;
pub mod sshd;

pub use project::Project;
