//! Playbooks and roles as typed values that know their file and line.
//!
//! [`Library`] finds and loads them, and asks a [`Catalogue`] which module names exist. The result
//! is [`Loaded`]: what could be read, and every mistake in the rest, so that one pass reports them
//! all.
//!
//! A [`Play`] is a tree of [`Item`]s, each a [`Task`] or a [`Block`]. Imports and [`Role`]s are
//! expanded while loading, and each task's [`Keywords`] already hold all that it inherits, so the
//! engine never has to look at a task's parents. An [`Include`] stays a task, since its file may
//! depend on variables: the engine loads it on reaching it.

mod arguments;
mod bundled;
mod key_value;
mod keywords;
mod load;
mod play;
mod role;
mod tags;
mod task;

pub use arguments::{Arguments, Catalogue, FREE_FORM, ModuleInfo, short_name};
pub use bundled::Bundled;
pub use key_value::parse as parse_key_values;
pub use keywords::{Condition, Keyword, Keywords};
pub use load::{Included, Library, Loaded, RoleRequest, invalid_variable_name, is_variable_name};
pub use play::{Play, PlaybookEntry, Prompt, Strategy, VarsFile};
pub use role::Role;
pub use tags::TagFilter;
pub use task::{Action, Block, Include, IncludeKind, Item, Loop, Meta, Retry, Task};
