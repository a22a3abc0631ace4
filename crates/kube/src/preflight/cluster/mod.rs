//! What a running cluster shows, through its API.

mod catalogue;
mod contents;
mod drains;
mod etcd;
mod etcd_versions;
mod kube_proxy;
mod requests;

use std::collections::BTreeSet;
use std::time::Duration;

pub use catalogue::Catalogue;

use super::grants::PolicyGrants;
use super::{Finding, Judge, checks};
use crate::drain::{Consent, Impact};
use crate::selector::Selection;
use crate::{Api, Cluster, KubeError};

/// A kind whose conversion webhook is down never answers, and must not hold up the rest.
const PATIENCE: Duration = Duration::from_secs(20);

/// What the upgrade would do.
pub struct Course<'a> {
    /// The Nodes that would be drained.
    pub drained: BTreeSet<&'a str>,
    /// Those of them that would be drained together, in any hop. The others go one at a time.
    pub batches: Vec<Vec<&'a str>>,
    /// The Nodes that are not judged.
    pub unmanaged: &'a Selection,
    /// The Nodes whose control plane would be replaced.
    pub control_planes: Vec<&'a str>,
    /// Whose etcd to ask, unless the user has it left alone.
    pub etcd: Option<&'a Cluster>,
    pub consent: Consent,
    /// How long an unhealthy workload is given to recover.
    pub recovery: Duration,
    /// An earlier run left a node unfinished, and with it budgets spent or an etcd member away.
    pub is_repair: bool,
    /// That run had been cleared for the same target.
    pub is_cleared: bool,
}

pub fn examine(
    api: Api<'_>,
    judge: &Judge<'_>,
    course: &Course<'_>,
) -> Result<(Vec<Finding>, Impact), KubeError> {
    let brief = Api { patience: api.patience.min(PATIENCE), ..api };
    let mut catalogue = Catalogue::new(brief);
    let moves_apis = !course.control_planes.is_empty();

    // First, since a listing is a request too.
    let mut findings =
        if moves_apis { requests::examine(api, judge, &mut catalogue)? } else { Vec::new() };
    let mut tenants = drains::Tenants::new(course);
    findings.extend(contents::pods(api, judge, &mut tenants)?);
    findings.extend(contents::others(brief, judge, &mut catalogue, &tenants, moves_apis)?);
    if PolicyGrants::matter_in(judge.span) {
        findings.extend(or_unchecked("RBAC", contents::policy_grants(brief))?);
    }
    // The API server that it uses may be the one that is to be repaired.
    if !course.is_repair {
        findings.extend(or_unchecked("kube-proxy", kube_proxy::examine(api).map(Vec::from_iter))?);
    }
    if course.is_cleared {
        // A node that is left half done is a greater risk than what turned up since.
        findings.iter_mut().for_each(Finding::soften);
    }
    findings.extend(contents::configurations(api, judge)?);
    let (obstacles, impact) = tenants.obstacles(api)?;
    findings.extend(obstacles);
    findings.extend(or_unchecked("etcd", etcd::examine(api, judge.span, course))?);
    Ok((findings, impact))
}

/// What cannot be looked at is reported as that, beside all that can.
fn or_unchecked(
    what: &str,
    result: Result<Vec<Finding>, KubeError>,
) -> Result<Vec<Finding>, KubeError> {
    match result {
        Err(KubeError::Stopped) => Err(KubeError::Stopped),
        Err(error) => {
            let finding = checks::NOT_CHECKED.warning("a part of the cluster cannot be read");
            Ok(vec![finding.about(what, error.to_string())])
        }
        findings => findings,
    }
}
