//! Applies the rules that concern one upgrade to one object at a time.

mod apis;
mod fields;
mod flags;
mod given;
mod helm;
mod runtime;

pub(super) use apis::{Proof, removed_api};
pub(super) use given::{COMPONENTS, Flag, KUBEADM};

use refit_value::source::Source;
use refit_value::yaml::Node;

use super::object::{Object, Origin, Tree};
use super::rules::{LAST_KNOWN, Rule, Test};
use super::{Finding, Minor, Rules, Severity, Span, checks};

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

    /// A clean report means nothing for a version that the rules have never heard of.
    pub(super) fn unknown_target(&self) -> Option<Finding> {
        let target = self.span.target;
        (target > LAST_KNOWN).then(|| {
            let evidence = format!("refit's rules end at {LAST_KNOWN}");
            (checks::UNKNOWN_VERSION.blocker(format!("what {target} removes is not known")))
                .about(format!("Kubernetes {target}"), evidence)
        })
    }

    /// An object of a cluster, or of a node's files.
    pub(super) fn inspect(&self, object: &Object<'_>) -> Vec<Finding> {
        let mut findings = self.apis_of(object);
        findings.extend(self.helm_record(object));
        findings.extend(self.removed_flags(&object.title(), &Flag::all_of(object), false));
        findings.extend(self.runtime_of(object));
        findings.extend(self.configuration_in(object));
        findings.extend(self.fields_of(object, false));
        findings
    }

    /// A saved manifest, with no cluster to ask.
    pub(super) fn inspect_saved(&self, object: &Object<'_>) -> Vec<Finding> {
        [self.inspect(object), self.fields_of(object, true)].concat()
    }

    fn fields_of(&self, object: &Object<'_>, only_if_saved: bool) -> Vec<Finding> {
        (self.rules.iter())
            .flat_map(|&weighed| match &weighed.rule.test {
                Test::Object(test) if test.only_if_saved == only_if_saved => {
                    fields::inspect(weighed, test, object)
                }
                _ => Vec::new(),
            })
            .collect()
    }

    /// Each hop stores kubeadm's configuration anew, so only the first must read the old version.
    fn is_migrated_in_time(&self, stored: &Object<'_>) -> bool {
        let since = self.api_rule(&stored.api_version, &stored.kind).and_then(|it| it.0.rule.since);
        let first_hop = self.span.from.map(|from| Minor(from.0 + 1));
        stored.kind == "ClusterConfiguration" && first_hop.is_some_and(|hop| since > Some(hop))
    }

    fn stored_configuration(&self, tree: &Node) -> Vec<Finding> {
        let Some(mut stored) = Object::saved(tree) else { return Vec::new() };
        if self.is_migrated_in_time(&stored) {
            stored.origin = Origin::Cluster { is_drained: false };
        }
        self.inspect(&stored)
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
                Ok(tree) => findings.extend(self.stored_configuration(&tree)),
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
