//! Jinja templates with Ansible's meaning.
//!
//! `syntax` turns text into a cached tree, and `eval` walks it over `object`s, which are Python's
//! values: mutable, and rendered from the user's variables only when read. `filters`, `predicates`
//! (Jinja's tests) and `lookups` are tables of functions; `python` has the parts of Python's
//! library that templates can see.

#[macro_use]
mod error;

mod call;
mod condition;
mod context;
mod environment;
mod eval;
mod file_variables;
mod files;
mod filters;
mod foreign;
mod lookups;
mod network;
mod object;
mod plugins;
mod predicates;
mod python;
pub mod regex;
mod syntax;
mod templar;

pub use environment::{Consulted, Hosts, Services, Variable, Variables};
pub use error::TemplateError;
pub use file_variables::file_variables;
pub use files::FileOptions;
pub use plugins::{Form, Plugin, Uses, check, has_lookup};
pub use python::ini;
pub use python::json::JsonStyle;
pub use python::strings::lines as split_lines;
pub use syntax::Syntax;
pub use templar::Templar;

type Result<T> = std::result::Result<T, TemplateError>;
