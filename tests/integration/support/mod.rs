//! The real parts that tests run against, and the harness that drives the binary.

pub mod project;
pub mod sshd;

pub use project::Project;
