//! Groups of flags that several commands take. They are also part of the stored `RunSpec`.

mod connection;
mod galaxy;
mod inventory;
mod launch;
mod pipeline;
mod site;
pub mod stored;
mod variables;
mod vault;

pub use connection::ConnectionFlags;
pub use galaxy::GalaxyFlags;
pub use inventory::InventoryFlags;
pub use launch::LaunchFlags;
pub use pipeline::PipelineFlags;
pub use site::{Site, SiteFlags};
pub use variables::VariableFlags;
pub use vault::VaultFlags;
