//! Modules that work on variables and the run itself, and need no node.

mod add_host;
mod assert;
mod debug;
mod fail;
mod group_by;
mod include_vars;
mod pause;
mod set_fact;
mod set_stats;
mod validate_argument_spec;

use super::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<add_host::AddHost>(),
    Definition::of::<assert::Assert>(),
    Definition::of::<debug::Debug>(),
    Definition::of::<fail::Fail>(),
    Definition::of::<group_by::GroupBy>(),
    Definition::of::<include_vars::IncludeVars>(),
    Definition::of::<pause::Pause>(),
    Definition::of::<set_fact::SetFact>(),
    Definition::of::<set_stats::SetStats>(),
    Definition::of::<validate_argument_spec::ValidateArgumentSpec>(),
];
