//! What an upgrade to a version would break.
//!
//! A [`Judge`] applies [`Rules`] to one object at a time. The objects come from a `cluster`, from
//! the files of a `node`, or from `saved` manifests, and all that is found ends in one [`Report`].

pub(crate) mod checks;
pub(crate) mod cluster;
mod finding;
mod grants;
mod judge;
pub(crate) mod node;
mod object;
mod report;
mod rules;
pub mod saved;
mod span;

pub use finding::{Finding, Severity};
pub use judge::Judge;
pub use report::{Report, Waivers};
pub use rules::Rules;
pub use span::{Minor, Span};
