//! Groups of flags that several commands take.

mod connection;
mod inventory;
mod pipeline;
mod variables;
mod vault;

pub use connection::{ConnectionFlags, read_passwords};
pub use inventory::InventoryFlags;
pub use pipeline::PipelineFlags;
pub use variables::VariableFlags;
pub use vault::VaultFlags;
