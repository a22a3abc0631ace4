//! The `refit.k8s` modules.

pub mod binaries;
pub mod cluster;
pub mod images;
pub mod maintenance;
pub mod plans;
pub mod preflight;
pub mod restore;
mod settings;
