//! Modules that manage packages and their sources.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
