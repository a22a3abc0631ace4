//! The user's files, positions in them, and findings that point at those positions.

mod diagnostic;
mod file;
mod suggest;

pub use diagnostic::{Diagnostic, Problem};
pub use file::{Position, Source};
pub use suggest::did_you_mean;
