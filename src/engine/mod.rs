//! Runs plays: batches, loops, handlers and variable scopes.

mod journal;

pub use journal::{Journal, Recalled};
