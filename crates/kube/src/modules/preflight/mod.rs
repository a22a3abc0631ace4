//! Modules that find what an upgrade would break.

mod node_check;
mod patches;
mod report;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use refit_module::RunScoped;

pub(super) use patches::{missing_patches, patches, skipped_patches};

use super::cluster::session::Session;
use crate::Version;
use crate::drain::Impact;
use crate::edits::Stored;
use crate::preflight::node::Kept;
use crate::preflight::{Finding, Minor, Span};
use crate::proposal::findings::Refusals;
use crate::upgrade::Step;

/// Each hook with its files, and the hosts that run them.
pub(super) type Hooks = BTreeMap<(Step, Vec<String>), BTreeSet<String>>;

/// What the checks of a run have gathered for its next report, and for the plan.
#[derive(Default)]
pub(super) struct Gathered {
    pub findings: Mutex<Vec<Finding>>,
    /// Each set of hand edits that the upgrade keeps, and the hosts that have it.
    kept: Mutex<BTreeMap<Kept, BTreeSet<String>>>,
    /// kubeadm's ConfigMaps, read once for all nodes.
    stored: Mutex<Option<Arc<Stored>>>,
    pub reviewed: Mutex<Option<Reviewed>>,
    pub refusals: Mutex<Refusals>,
    pub hooks: Mutex<Hooks>,
}

/// What the last report leaves for the plan.
#[derive(Default)]
pub(super) struct Reviewed {
    pub findings: Vec<Finding>,
    /// A line for each set of hand edits.
    pub kept: Vec<String>,
    pub impact: Impact,
}

impl Gathered {
    /// Notes what would stop a real run, as one of the plan's blockers.
    pub fn refuse(&self, why: String, host: Option<String>) {
        self.refusals.lock().entry(why).or_default().extend(host);
    }
}

impl RunScoped for Gathered {}

/// The minor versions to check. They start at the oldest control plane's, if an upgrade is planned.
fn span_to(session: &Session<'_>, target: Version) -> Span {
    let oldest = session.upgrade().ok().and_then(|upgrade| {
        upgrade.nodes.iter().filter_map(|node| node.components).map(|(oldest, _)| oldest).min()
    });
    Span { from: oldest.map(Minor::from), target: target.into() }
}
