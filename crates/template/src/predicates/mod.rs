//! What Jinja calls tests: the functions after `is`.

mod comparing;
mod places;
mod results;
mod types;
pub mod versions;

use super::network;
use super::plugins::{BUILTIN, Collection, NETWORK};

pub const ALL: &[Collection] = &[
    (BUILTIN, &[comparing::TESTS, places::TESTS, results::TESTS, types::TESTS, versions::TESTS]),
    (NETWORK, &[network::TESTS]),
];
