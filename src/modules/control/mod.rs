//! Modules that work on variables and the run itself, and need no node.

mod add_host;
mod fail;
mod group_by;
mod pause;
mod set_stats;

use super::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<add_host::AddHost>(),
    Definition::of::<fail::Fail>(),
    Definition::of::<group_by::GroupBy>(),
    Definition::of::<pause::Pause>(),
    Definition::of::<set_stats::SetStats>(),
];
