//! Applies the rules that concern one upgrade to one object at a time.

mod apis;
mod fields;
mod flags;
mod helm;
mod runtime;

pub(super) use apis::{Proof, removed_api};
pub(super) use flags::{COMPONENTS, Flag};

use super::object::{Object, Tree};
use super::rules::{Rule, Test};
use super::{Finding, Rules, Severity, Span, checks};
use crate::source::Source;
use crate::yaml::Node;

/// The ConfigMaps of kube-system that hold a component's configuration, and under which key.
pub(super) const CONFIGURATIONS: [(&str, &str); 3] = [
    ("kubeadm-config", "ClusterConfiguration"),
    ("kubelet-config", "kubelet"),
    ("kube-proxy", "config.conf"),
];

pub struct Judge<'a> {
    pub span: Span,
    pub(super) rules: Vec<Weighed<'a>>,
}

/// A rule that applies, and what a match of it weighs.
#[derive(Clone, Copy)]
pub(super) struct Weighed<'a> {
    pub rule: &'a Rule,
    pub severity: Severity,
}

impl Weighed<'_> {
    /// The rule's own words win over these.
    fn finding(self, message: String, fix: String) -> Finding {
        let Rule { name, message: own_message, fix: own_fix, .. } = self.rule;
        let message = own_message.clone().unwrap_or(message);
        Finding::new(name, self.severity, message, own_fix.clone().unwrap_or(fix))
    }
}

impl<'a> Judge<'a> {
    pub fn new(rules: &'a Rules, span: Span) -> Self {
        let weigh = |rule: &'a Rule| Some(Weighed { rule, severity: rule.weigh(span)? });
        Self { span, rules: rules.0.iter().filter_map(weigh).collect() }
    }

    pub(super) fn inspect(&self, object: &Object<'_>) -> Vec<Finding> {
        let mut findings = self.apis_of(object);
        findings.extend(self.helm_record(object));
        findings.extend(self.removed_flags(&object.title(), &Flag::all_of(object), false));
        findings.extend(self.runtime_of(object));
        findings.extend(self.configuration_in(object));
        for &weighed in &self.rules {
            if let Test::Object(test) = &weighed.rule.test {
                findings.extend(fields::inspect(weighed, test, object));
            }
        }
        findings
    }

    fn configuration_in(&self, object: &Object<'_>) -> Vec<Finding> {
        let embedded = (CONFIGURATIONS.iter())
            .filter(|(name, _)| object.kind == "ConfigMap" && object.name().starts_with(name))
            .find_map(|(_, key)| object.tree.below(&["data", *key]));
        let Some(node) = embedded else { return Vec::new() };
        let source = Source::new("", node.scalar_text().unwrap_or_default());
        let mut findings = Vec::new();
        for document in Node::documents(&source) {
            match document {
                Ok(tree) => {
                    findings.extend(Object::saved(&tree).iter().flat_map(|it| self.inspect(it)))
                }
                Err(error) => findings.push(
                    (checks::NOT_CHECKED.warning("a component's configuration cannot be read"))
                        .about("", error.message),
                ),
            }
        }
        let outward =
            |found: Finding| Finding { object: object.title(), ..found }.at(&node.position);
        findings.into_iter().map(outward).collect()
    }
}
