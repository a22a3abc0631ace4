//! Playbooks and roles as typed values that know their file and line.
//!
//! Imports and roles are expanded while loading, and each task carries all that it inherits, so the
//! engine never looks upwards. Includes stay tasks; the engine loads them when it reaches them.

mod arguments;
mod bundled;
mod key_value;
mod keywords;
mod load;
mod play;
mod role;
mod tags;
mod task;

pub use arguments::{Arguments, Catalogue, FREE_FORM, ModuleInfo, gathers_facts, short_name};
pub use bundled::Bundled;
pub use key_value::parse as parse_key_values;
pub use keywords::{Condition, Keyword, Keywords};
pub use load::{Included, Library, Loaded, RoleRequest, invalid_variable_name, is_variable_name};
pub use play::{Entry, Play, Prompt, Strategy, VarsFile};
pub use role::Role;
pub use tags::TagFilter;
pub use task::{Action, Block, Include, IncludeKind, Item, Loop, Meta, Retry, Task};
