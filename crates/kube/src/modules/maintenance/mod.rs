//! Modules that patch a node, and take it through a reboot.

mod boot;
mod note;
mod patch_plan;
mod patch_record;
mod updates;
