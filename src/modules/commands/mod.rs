//! Modules that run commands.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
