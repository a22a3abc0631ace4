//! The variables that a task sees. A [`Scope`] is a list of shared layers, so nothing is copied for
//! a task.

mod keywords;
mod magic;
mod other_slice;
mod play;
mod play_hosts;
pub mod prompt;
mod reads;
mod scope;
mod unloadable;

pub use keywords::Resolver;
pub use play::PlayState;
pub use play_hosts::PlayHosts;
pub use reads::{Dependency, KIND, MODES, OF_ANY_HOST, PATTERN};
pub use scope::Scope;
