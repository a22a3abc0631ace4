//! The container runtime that a Node reports.

use super::Judge;
use crate::kube::Version;
use crate::kube::preflight::Finding;
use crate::kube::preflight::object::{Object, Tree};
use crate::kube::preflight::rules::Test;

impl Judge<'_> {
    /// Of the rules about the runtime, the one with the latest `since` holds.
    pub(super) fn runtime_of(&self, object: &Object<'_>) -> Option<Finding> {
        let field = object.tree.below(&["status", "nodeInfo", "containerRuntimeVersion"])?;
        let reported = field.scalar_text()?;
        let (name, version) = reported.split_once("://")?;
        let version = Version::reported(version.split('~').next()?)?;
        let (weighed, test) = (self.rules.iter())
            .filter_map(|weighed| match &weighed.rule.test {
                Test::Runtime(test) if test.name == name => Some((weighed, test)),
                _ => None,
            })
            .max_by_key(|(weighed, _)| weighed.rule.since)?;

        let mut listed = test.versions.iter();
        if listed.clone().all(|oldest| version >= *oldest)
            || listed.any(|oldest| oldest.series() == version.series() && version >= *oldest)
        {
            return None;
        }
        let supported: Vec<_> = test.versions.iter().map(|oldest| format!("{oldest}+")).collect();
        let finding = weighed.finding(
            format!("{name} {version} is not supported with Kubernetes {}", self.span.target),
            format!("move to {name} {}", supported.join(" or ")),
        );
        Some(finding.about(object.title(), format!("it reports {reported}")).at(&field.position))
    }
}
