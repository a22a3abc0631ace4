//! The `refit.k8s` modules.

pub mod cluster;
pub mod images;
