//! `refit scan` and its rules.
