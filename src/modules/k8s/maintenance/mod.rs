//! Modules that patch a node.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
