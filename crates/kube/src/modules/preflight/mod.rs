//! Modules that find what an upgrade would break.

mod node_check;
mod report;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use refit_module::RunScoped;

use super::cluster::session::Session;
use crate::Version;
use crate::edits::Stored;
use crate::preflight::node::Kept;
use crate::preflight::{Finding, Minor, Span};

/// What the checks of a run have gathered for its next report.
#[derive(Default)]
pub(super) struct Gathered {
    pub findings: Mutex<Vec<Finding>>,
    /// Each set of hand edits that the upgrade keeps, and the hosts that have it.
    kept: Mutex<BTreeMap<Kept, BTreeSet<String>>>,
    /// kubeadm's ConfigMaps, read once for all nodes.
    stored: Mutex<Option<Arc<Stored>>>,
}

impl RunScoped for Gathered {}

/// The minor versions to check. They start at the oldest control plane's, if an upgrade is planned.
fn span_to(session: &Session<'_>, target: Version) -> Span {
    let oldest = session.upgrade().ok().and_then(|upgrade| {
        upgrade.nodes.iter().filter_map(|node| node.components).map(|(oldest, _)| oldest).min()
    });
    Span { from: oldest.map(Minor::from), target: target.into() }
}
