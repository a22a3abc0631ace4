//! Flags become checked settings; one file a command.

pub mod flags;
pub mod inventory;
mod plain;
pub mod vault;
