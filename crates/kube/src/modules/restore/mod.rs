//! Modules that restore a control plane. Those about one node take its entry of `restore_plan`'s
//! `parts`, and mean the task's host.

mod confirm;
mod params;
mod plan;
mod prepare;
mod revive;
mod step;

pub(super) use params::own_machine;
