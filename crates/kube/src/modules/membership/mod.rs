//! Modules that add nodes to a cluster and remove them. `refit.k8s.connect` must admit outsiders.

mod join;
mod join_plan;
mod removal;
mod removal_plan;

use super::cluster::session::Session;
use crate::KubeError;

/// In check mode each cause becomes a blocker of the plan.
fn refuse(
    session: &Session<'_>,
    what: &str,
    causes: Vec<String>,
) -> Result<(), refit_module::Failure> {
    session.verdict(KubeError::unless_blocked(what, causes)).map(drop)
}
