//! Modules that reach over the network, or wait.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
