//! The `refit.k8s` modules.

pub mod binaries;
pub mod cluster;
pub mod images;
mod settings;
