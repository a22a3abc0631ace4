//! The Ansible modules that refit runs natively, grouped by subject.
//!
//! Each module is one file, with a struct of parameters that implements `refit_module::Module`. It
//! runs on the jump host, and reaches its node through `refit_host::Host`.
//! `refit_module::register!` adds it to the catalogue, so linking this crate is all that makes its
//! modules available. CONTRIBUTING.md shows a whole one.
//!
//! Modules that write files share `files::shared`, which compares content, sets owner and mode, and
//! replaces a file atomically.

mod commands;
mod control;
mod files;
mod network;
pub mod package_manager;
mod packages;
mod system;

pub use system::absence::is_jump_host;
