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
