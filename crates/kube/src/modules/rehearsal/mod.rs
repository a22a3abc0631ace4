//! Modules that try an upgrade's target before anything is changed.

mod change;
mod control_plane;
mod kubelet;
mod plan;
mod report;

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use refit_module::RunScoped;

use crate::Version;
use crate::preflight::Finding;

/// What the hosts' rehearsals have found, for the next report.
#[derive(Default)]
pub(super) struct Rehearsed {
    pub findings: Mutex<Vec<Finding>>,
    /// By hop, the control planes whose copy ran to the end.
    control_planes: Mutex<BTreeMap<Version, BTreeSet<String>>>,
    kubelets: kubelet::Kubelets,
}

impl RunScoped for Rehearsed {}
