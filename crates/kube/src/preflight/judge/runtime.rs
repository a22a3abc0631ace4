//! The container runtime that a Node reports.

use super::Judge;
use crate::Version;
use crate::preflight::object::{Object, Tree};
use crate::preflight::rules::{RuntimeTest, Test};
use crate::preflight::{Finding, Severity};

impl Judge<'_> {
    /// Of the rules about the runtime that weigh the same, the one with the latest `since` holds.
    pub(super) fn runtime_of(&self, object: &Object<'_>) -> Option<Finding> {
        let field = object.tree.below(&["status", "nodeInfo", "containerRuntimeVersion"])?;
        let reported = field.scalar_text()?;
        let (name, version) = reported.split_once("://")?;
        let version = Version::reported(version.split('~').next()?)?;
        let broken = |severity| {
            let (weighed, test) = (self.rules.iter())
                .filter(|weighed| weighed.severity == severity)
                .filter_map(|weighed| match &weighed.rule.test {
                    Test::Runtime(test) if test.name == name => Some((weighed, test)),
                    _ => None,
                })
                .max_by_key(|(weighed, _)| weighed.rule.since)?;
            Some((weighed, self.better_versions(test, version)?))
        };
        let (weighed, better) = broken(Severity::Blocker).or_else(|| broken(Severity::Warning))?;
        let finding = weighed.finding(
            format!("{name} {version} is not supported with Kubernetes {}", self.span.target),
            format!("move to {name} {better}"),
        );
        Some(finding.about(object.title(), format!("it reports {reported}")).at(&field.position))
    }

    /// Nothing if this version will do.
    fn better_versions(&self, test: &RuntimeTest, version: Version) -> Option<String> {
        let (target, listed) = (self.span.target, &test.versions);
        if listed.is_empty() {
            return ((version.major, version.minor) < (1, target.0)).then(|| target.to_string());
        }
        let will_do = listed.iter().all(|oldest| version >= *oldest)
            || listed
                .iter()
                .any(|oldest| oldest.series() == version.series() && version >= *oldest);
        let supported: Vec<_> = listed.iter().map(|oldest| format!("{oldest}+")).collect();
        (!will_do).then(|| supported.join(" or "))
    }
}
