//! The Ansible modules that refit runs natively.

mod commands;
mod control;
mod files;
mod network;
pub mod packages;
pub mod system;
