//! What an upgrade would break.
