//! Takes workers back to an earlier version.

mod kubelet_state;
mod plan;
mod rehearse;
mod take_over;

/// Of the notes and cordons.
const PURPOSE: &str = "rollback_workers";
