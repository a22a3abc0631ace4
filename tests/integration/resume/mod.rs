//! Continuing a run.
