//! What Jinja calls tests: the functions after `is`.

mod comparing;
mod results;
mod types;

use super::plugins::{BUILTIN, Collection};

pub const ALL: &[Collection] = &[(BUILTIN, &[comparing::TESTS, results::TESTS, types::TESTS])];
