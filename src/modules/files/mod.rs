//! Modules that look at files and change them.

mod assemble;
mod copy;
mod copy_tree;
pub(super) mod edit;
mod fetch;
mod file;
mod find;
mod link;
pub(super) mod shared;
mod slurp;
mod stat;
mod tempfile;
mod template;
mod times;
mod unarchive;

use super::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<assemble::Assemble>(),
    Definition::of::<copy::CopyFile>(),
    Definition::of::<edit::BlockInFile>(),
    Definition::of::<edit::IniFile>(),
    Definition::of::<edit::LineInFile>(),
    Definition::of::<edit::Replace>(),
    Definition::of::<fetch::Fetch>(),
    Definition::of::<file::File>(),
    Definition::of::<find::Find>(),
    Definition::of::<slurp::Slurp>(),
    Definition::of::<stat::Stat>(),
    Definition::of::<tempfile::Tempfile>(),
    Definition::of::<template::Template>(),
    Definition::of::<unarchive::Unarchive>(),
];
