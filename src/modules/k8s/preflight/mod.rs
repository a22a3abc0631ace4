//! Modules that find what an upgrade would break.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
