//! Modules that apply system-upgrade-controller's Plans. After `plan_next`, all mean the Plan that
//! it chose, and the task's host.

mod check;
mod image;
mod progress;
mod queue;
mod settings;
mod step;
mod survey;

pub use queue::Queue;
