//! Modules for facts, accounts, services and the kernel.

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[];
