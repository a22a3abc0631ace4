//! Modules that look at a cluster and change it.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
