//! Modules that read and write files.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
