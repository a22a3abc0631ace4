//! Modules that look at files and change them.

mod assemble;
mod copy;
mod copy_remote;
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
mod zip_diff;
