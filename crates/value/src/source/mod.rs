//! The user's files, positions in them, and findings that point at those positions.

pub mod bounded;
mod diagnostic;
mod file;
pub mod pasted;
mod secret_name;
mod suggest;

pub use diagnostic::{Diagnostic, Mistake, Problem};
pub use file::{Position, Source};
pub use secret_name::{SECRET_STEMS, describes_secret, is_secret_name};
pub use suggest::did_you_mean;
