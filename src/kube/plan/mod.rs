//! `upgrade.cattle.io/v1` Plans.
