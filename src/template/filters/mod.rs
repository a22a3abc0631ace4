//! Filters, by subject. The subject of a filter is its first argument.

mod basics;
mod numbers;
pub mod paths;
pub mod selecting;
pub mod sequences;

use super::plugins::{BUILTIN, Collection};

pub const ALL: &[Collection] = &[(
    BUILTIN,
    &[basics::FILTERS, numbers::FILTERS, paths::FILTERS, selecting::FILTERS, sequences::FILTERS],
)];
