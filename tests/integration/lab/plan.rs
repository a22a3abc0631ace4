//! `refit plan`.
