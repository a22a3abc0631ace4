//! Jinja templates with Ansible's meaning.
//!
//! [`Templar`] is the entry point: it renders a value, evaluates an expression or decides a `when`,
//! and fails with a [`TemplateError`]. The caller supplies two things. [`Variables`] looks up the
//! variables of one host, and [`Services`] gives filters and lookups their files, settings and
//! Python plugins.
//!
//! Inside, `syntax` has minijinja parse the text, and caches the tree. `eval` walks that tree over
//! `object`s, which behave as Python's values do: they are mutable, and a variable is rendered only
//! when it is read. `filters`, `predicates` (Jinja's tests) and `lookups` are tables of functions.
//! `python` has the parts of Python's library that templates can see.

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
pub use filters::mappings::combine_append_rp;
pub use plugins::{Form, Plugin, Uses, check, has_lookup, names_python_lookup};
pub use python::ini;
pub use python::json::JsonStyle;
pub use python::strings::lines as split_lines;
pub use syntax::Syntax;
pub use templar::Templar;

type Result<T> = std::result::Result<T, TemplateError>;
