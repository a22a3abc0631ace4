//! Groups of flags that several commands take.

mod connection;
mod inventory;
mod pipeline;
mod site;
mod variables;
mod vault;

pub use connection::ConnectionFlags;
pub use inventory::InventoryFlags;
pub use pipeline::PipelineFlags;
pub use site::SiteFlags;
pub use variables::VariableFlags;
pub use vault::VaultFlags;
