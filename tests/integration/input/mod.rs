//! Input as people save it, input that is too large, and names that look like syntax.

#[path = "../../../fuzz/checks/mod.rs"]
mod checks;
mod doubts;
mod limits;
mod odd_names;
mod properties;
mod saved_forms;
