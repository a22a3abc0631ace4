//! Filters, by subject. The subject of a filter is its first argument.

mod basics;
pub mod combining;
pub mod encoding;
pub mod general;
mod json_query;
pub mod mappings;
mod numbers;
mod paths;
pub mod patterns;
mod selecting;
pub mod sequences;
mod serialising;
mod text;
mod web;

use super::network;
use super::plugins::{BUILTIN, Collection, GENERAL, NETWORK, Table};

const OWN: &[Table] = &[
    basics::FILTERS,
    combining::FILTERS,
    encoding::FILTERS,
    mappings::FILTERS,
    numbers::FILTERS,
    paths::FILTERS,
    patterns::FILTERS,
    selecting::FILTERS,
    sequences::FILTERS,
    serialising::FILTERS,
    text::FILTERS,
    web::FILTERS,
];

pub const ALL: &[Collection] =
    &[(BUILTIN, OWN), (GENERAL, &[general::FILTERS]), (NETWORK, network::FILTERS)];
