//! The `refit.k8s` modules.

mod backup;
pub mod binaries;
mod certificates;
pub mod cluster;
mod head_start;
pub mod images;
pub mod maintenance;
pub mod membership;
pub mod plans;
pub mod preflight;
pub mod reconfigure;
pub mod rehearsal;
pub mod restore;
pub mod rollback;
pub mod runtime;
mod settings;

use refit_module::{Collection, Unsliceable};

refit_module::inventory::submit!(Collection {
    prefix: "refit.k8s.",
    unsliceable: Unsliceable {
        what: "the cluster playbooks",
        why: "they act on a cluster as a whole"
    },
});
