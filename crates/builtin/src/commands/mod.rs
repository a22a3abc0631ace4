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
