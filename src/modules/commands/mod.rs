//! Modules that run commands.

mod async_status;
mod command;
mod execution;
mod guards;
mod ping;
mod raw;
mod script;
mod shell;
mod words;

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<async_status::AsyncStatus>(),
    Definition::of::<command::Command>(),
    Definition::of::<ping::Ping>(),
    Definition::of::<raw::Raw>(),
    Definition::of::<script::Script>(),
    Definition::of::<shell::Shell>(),
];
