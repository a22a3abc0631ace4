//! The address filters and tests of ansible.utils, which ansible.netcommon had before it.

mod address;
mod arithmetic;
mod hardware;
mod predicates;
mod queries;

pub use predicates::TESTS;

use super::plugins::Table;

pub const FILTERS: &[Table] = &[queries::FILTERS, arithmetic::FILTERS, hardware::FILTERS];
