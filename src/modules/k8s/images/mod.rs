//! Modules that move the images and binaries of a Kubernetes release.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
