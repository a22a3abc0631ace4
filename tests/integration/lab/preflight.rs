//! `upgrade_preflight`.
