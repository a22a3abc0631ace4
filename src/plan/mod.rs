//! `refit plan`.

pub mod apply;
mod status;

use crate::flags::LaunchFlags;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run Plans on the nodes that they select and have not run on yet
    Apply {
        #[command(flatten)]
        args: apply::Args,
        #[command(flatten)]
        flags: Box<LaunchFlags>,
    },
    /// Show where each node stands with each Plan
    Status(Box<status::Args>),
}
