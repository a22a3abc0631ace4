//! Groups of flags that several commands take.

mod inventory;
mod vault;

pub use inventory::InventoryFlags;
pub use vault::VaultFlags;
