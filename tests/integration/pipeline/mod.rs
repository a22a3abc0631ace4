//! The flags for scheduled runs.
