//! What a task sees: layers of variables that are shared, never copied.

mod fact_cache;
mod host;
mod magic;
mod play;
pub mod prompt;
mod scope;
mod secrets;

pub use fact_cache::FactCache;
pub use host::{HostState, add_facts};
pub use play::PlayState;
pub use scope::Scope;
