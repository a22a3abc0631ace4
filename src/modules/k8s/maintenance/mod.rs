//! Modules that patch a node, and take it through a reboot.

mod boot;
mod note;
mod patch_plan;
mod patch_record;
mod updates;

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<boot::BootWait>(),
    Definition::of::<boot::Rejoin>(),
    Definition::of::<note::Maintenance>(),
    Definition::of::<patch_plan::PatchPlan>(),
    Definition::of::<patch_record::PatchRecord>(),
    Definition::of::<updates::OsUpdates>(),
    Definition::of::<updates::RebootRequired>(),
];
