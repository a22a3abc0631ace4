//! When work may start.
