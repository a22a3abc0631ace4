//! Sharing a run between jump hosts.
