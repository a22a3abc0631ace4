//! Modules for a node's facts, services, accounts and kernel.

pub(super) mod facts;
mod service;
mod setup;
mod systemd;
mod tools;

use super::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<service::Service>(),
    Definition::of::<setup::Setup>(),
    Definition::of::<systemd::Systemd>(),
];
