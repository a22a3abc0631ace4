//! Digests of what tasks read. A resumed run computes them again, to see what has changed.

mod dependencies;
mod digests;
mod sources;
mod values;

pub use dependencies::has_lookup_answers;
pub use digests::{DigestCache, InputDigests};
