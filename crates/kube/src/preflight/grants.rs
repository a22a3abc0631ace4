//! The roles that grant access to PodSecurityPolicies, and the bindings of those roles.
//!
//! A binding only names its role, so this takes two objects, and cannot be one of the rules.

use std::collections::BTreeSet;

use refit_value::yaml::Node;

use super::object::{Object, Tree, group_of};
use super::{Finding, Minor, Span, checks};

pub const GROUP: &str = "rbac.authorization.k8s.io";
pub const ROLES: [&str; 2] = ["ClusterRole", "Role"];
pub const BINDINGS: [&str; 2] = ["ClusterRoleBinding", "RoleBinding"];
const DEPRECATED: Minor = Minor(21);

/// A role's namespace and name. A ClusterRole has no namespace, even if a chart gives it one.
type RoleName = (Option<String>, String);

fn role_name(kind: &str, namespace: &str, name: &str) -> RoleName {
    ((kind == "Role").then(|| namespace.to_owned()), name.to_owned())
}

#[derive(Default)]
pub struct PolicyGrants {
    of_roles: Vec<(RoleName, Finding)>,
    /// Each binding's role, and what to report if that role is among those above.
    of_bindings: Vec<(RoleName, Finding)>,
}

impl PolicyGrants {
    pub fn matter_in(span: Span) -> bool {
        span.target >= DEPRECATED
    }

    pub fn has_roles(&self) -> bool {
        !self.of_roles.is_empty()
    }

    pub fn note(&mut self, object: &Object<'_>) {
        if group_of(&object.api_version) != GROUP {
            return;
        }
        if ROLES.contains(&object.kind.as_str()) {
            self.of_roles.extend(of_role(object));
        } else if BINDINGS.contains(&object.kind.as_str()) {
            self.of_bindings.extend(of_binding(object));
        }
    }

    pub fn findings(self) -> Vec<Finding> {
        let (roles, mut findings): (BTreeSet<_>, Vec<_>) = self.of_roles.into_iter().unzip();
        let bound = self.of_bindings.into_iter().filter(|(role, _)| roles.contains(role));
        findings.extend(bound.map(|(_, finding)| finding));
        findings
    }
}

/// The API server keeps such a rule and ignores it, so this only warns.
fn finding() -> Finding {
    checks::POLICY_GRANT.warning("RBAC names PodSecurityPolicies, which are removed in 1.25")
}

fn of_role(role: &Object<'_>) -> Option<(RoleName, Finding)> {
    let (mut first, mut names) = (None, BTreeSet::new());
    for rule in role.tree.elements_below(&["rules"]) {
        if listed(rule, "apiGroups", &["policy", "extensions", "*"]).is_some()
            && let Some(resource) = listed(rule, "resources", &["podsecuritypolicies"])
        {
            first = first.or(Some(resource));
            let named = rule.elements_below(&["resourceNames"]).iter();
            names.extend(named.filter_map(Tree::scalar_text));
        }
    }
    let evidence = if names.is_empty() {
        "it has a rule for podsecuritypolicies".to_owned()
    } else {
        format!("it grants the policy {}", Vec::from_iter(names).join(", "))
    };
    let position = &first?.position;
    let name = role_name(&role.kind, &role.namespace(), &role.name());
    Some((name, finding().about(role.title(), evidence).at(position)))
}

fn listed<'a>(rule: &'a Node, list: &str, wanted: &[&str]) -> Option<&'a Node> {
    let mut items = rule.elements_below(&[list]).iter();
    items.find(|item| item.scalar_text().is_some_and(|text| wanted.contains(&&*text)))
}

fn of_binding(binding: &Object<'_>) -> Option<(RoleName, Finding)> {
    let reference = binding.tree.below(&["roleRef", "name"])?;
    let (kind, name) = (binding.tree.text_below(&["roleRef", "kind"])?, reference.scalar_text()?);
    let finding = finding().about(binding.title(), format!("it binds the {kind} {name}"));
    Some((role_name(&kind, &binding.namespace(), &name), finding.at(&reference.position)))
}
