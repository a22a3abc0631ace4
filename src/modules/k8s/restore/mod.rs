//! Modules that restore a control plane.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
