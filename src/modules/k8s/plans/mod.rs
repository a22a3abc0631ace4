//! Modules that run an upgrade Plan.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
