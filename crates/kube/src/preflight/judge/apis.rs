//! The evidence in an object that somebody uses an API version that goes.

use super::{Judge, Weighed};
use crate::preflight::Finding;
use crate::preflight::object::{Object, Origin, Tree};
use crate::preflight::rules::{ApiTest, Test};

const LAST_APPLIED: [&str; 3] =
    ["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    Firm,
    /// It may be stale, or have another cause, and so only warns.
    Doubtful,
}

pub fn removed_api(weighed: Weighed<'_>, test: &ApiTest, kind: &str, proof: Proof) -> Finding {
    let fix = test.replacement.as_ref().map_or_else(
        || "stop using it and delete it; nothing replaces it".to_owned(),
        |replacement| format!("use {replacement}"),
    );
    let message = format!("{} {kind} {}", test.version, weighed.rule.removal());
    let mut finding = weighed.finding(message, fix);
    if proof == Proof::Doubtful {
        finding.soften();
    }
    finding
}

impl<'a> Judge<'a> {
    pub(in crate::preflight) fn api_rules(
        &self,
    ) -> impl Iterator<Item = (Weighed<'a>, &'a ApiTest)> {
        self.rules.iter().filter_map(|&weighed| match &weighed.rule.test {
            Test::Api(test) => Some((weighed, test)),
            _ => None,
        })
    }

    pub(super) fn api_rule(&self, version: &str, kind: &str) -> Option<(Weighed<'a>, &'a ApiTest)> {
        let covers = |test: &ApiTest| {
            test.version == version
                && (test.kinds.is_empty()
                    || test.kinds.iter().any(|listed| listed.eq_ignore_ascii_case(kind)))
        };
        let covering = self.api_rules().filter(|(_, test)| covers(test));
        covering.min_by_key(|(weighed, _)| weighed.severity)
    }

    pub(super) fn apis_of(&self, object: &Object<'_>) -> Vec<Finding> {
        let (kind, title) = (object.kind.as_str(), object.title());
        // The server converts what it lists, so there an object's own version proves nothing,
        // unless the kind goes altogether.
        if let Some((weighed, test)) = self.api_rule(&object.api_version, kind)
            && (object.origin == Origin::Saved || test.replacement.is_none())
        {
            let evidence = match object.origin {
                Origin::Saved => "it has that apiVersion",
                Origin::Cluster { .. } => "it exists in the cluster",
            };
            let finding = removed_api(weighed, test, kind, Proof::Firm);
            return vec![finding.about(title, evidence).at(object.position())];
        }

        let mut findings = Vec::new();
        for entry in object.tree.elements_below(&["metadata", "managedFields"]) {
            let text = |key| entry.text_below(&[key]).unwrap_or_default();
            // What wrote with a version that is gone already cannot be writing with it now.
            if let Some((weighed, test)) = self.api_rule(&text("apiVersion"), kind)
                && !weighed.rule.is_past(self.span)
            {
                let when = entry.text_below(&["time"]).map(|time| format!(" at {time}"));
                let evidence = format!(
                    "managedFields say that `{}` wrote it with that version{}, which may be stale",
                    text("manager"),
                    when.unwrap_or_default()
                );
                let finding = removed_api(weighed, test, kind, Proof::Doubtful);
                findings.push(finding.about(&title, evidence).at(&entry.position));
            }
        }
        if let Some(annotation) = object.tree.below(&LAST_APPLIED)
            && let Some(text) = annotation.scalar_text()
            && let Ok(applied) = serde_json::from_str::<serde_json::Value>(&text)
            && let Some(version) = applied["apiVersion"].as_str()
            && let Some((weighed, test)) = self.api_rule(version, kind)
        {
            let evidence = "its last-applied annotation has that version, which may be stale";
            let finding = removed_api(weighed, test, kind, Proof::Doubtful);
            findings.push(finding.about(&title, evidence).at(&annotation.position));
        }
        findings
    }
}
