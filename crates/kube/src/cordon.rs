//! Cordons that say whose they are, so that refit never undoes another's.

use std::fmt;

use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::objects::Node;
use super::{Api, KubeError, lease};

const ANNOTATION: &str = "refit/cordon";

/// The purpose of the cordons that an upgrade sets and lifts.
pub const UPGRADE: &str = "upgrade";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub purpose: String,
    pub by: String,
    pub since: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cordon {
    None,
    Ours(Claim),
    /// With the program that set it, if the Node says.
    Theirs(Option<String>),
}

impl Cordon {
    pub fn of(node: &Node) -> Self {
        if !node.spec.unschedulable {
            return Self::None;
        }
        let setters: Vec<_> = (node.metadata.managed_fields.iter())
            .filter(|entry| entry.fields_v1.pointer("/f:spec/f:unschedulable").is_some())
            .map(|entry| entry.manager.as_str())
            .collect();
        // The annotation outlives `kubectl uncordon`, so a later cordon by hand still carries it.
        let is_stale = !setters.is_empty() && !setters.contains(&"refit");
        let claim = node.metadata.annotations.get(ANNOTATION).filter(|_| !is_stale);
        match claim.and_then(|text| serde_json::from_str(text).ok()) {
            Some(claim) => Self::Ours(claim),
            None => Self::Theirs(setters.first().map(ToString::to_string)),
        }
    }

    /// Whether refit set it, for this purpose if one is given.
    pub fn is_ours(&self, purpose: Option<&str>) -> bool {
        matches!(self, Self::Ours(claim) if purpose.is_none_or(|wanted| claim.purpose == wanted))
    }
}

impl fmt::Display for Cordon {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("nobody"),
            Self::Ours(Claim { purpose, by, since }) => {
                write!(f, "refit ({purpose}, {by}, {})", since.format("%F %R UTC"))
            }
            Self::Theirs(Some(manager)) => write!(f, "somebody else ({manager})"),
            Self::Theirs(None) => f.write_str("somebody else"),
        }
    }
}

/// Leaves a node that is cordoned already to whoever did that.
pub fn cordon(api: Api<'_>, node: &str, purpose: &str) -> Result<bool, KubeError> {
    let since = Utc::now().trunc_subsecs(0);
    let claim = json!(Claim { purpose: purpose.to_owned(), by: lease::operator(), since });
    api.patch_node(node, |node| {
        (!node.spec.unschedulable).then(|| patch(&true.into(), &claim.to_string().into()))
    })
}

/// Lifts refit's own cordon, of any purpose if none is given.
pub fn uncordon(api: Api<'_>, node: &str, purpose: Option<&str>) -> Result<bool, KubeError> {
    api.patch_node(node, |node| {
        let cordon = Cordon::of(node);
        let is_left_over =
            cordon == Cordon::None && node.metadata.annotations.contains_key(ANNOTATION);
        (cordon.is_ours(purpose) || is_left_over).then(|| patch(&Value::Null, &Value::Null))
    })
}

/// Gives refit's cordon another purpose, without lifting it.
pub fn hand_over(api: Api<'_>, node: &str, from: &str, to: &str) -> Result<bool, KubeError> {
    api.patch_node(node, |node| match Cordon::of(node) {
        Cordon::Ours(claim) if claim.purpose == from => {
            let claim = json!(Claim { purpose: to.to_owned(), ..claim });
            Some(patch(&true.into(), &claim.to_string().into()))
        }
        _ => None,
    })
}

fn patch(unschedulable: &Value, claim: &Value) -> Value {
    json!({"metadata": {"annotations": {ANNOTATION: claim}}, "spec": {"unschedulable": unschedulable}})
}

#[cfg(test)]
mod tests {
    use super::super::objects::saved;
    use super::*;

    fn cordoned_by(manager: &str) -> Cordon {
        let claim = r#"{"purpose":"upgrade","by":"ops@jump","since":"2025-01-01T00:00:00Z"}"#;
        Cordon::of(&saved(json!({
            "metadata": {
                "annotations": {ANNOTATION: claim},
                "managedFields": [{"manager": manager, "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}],
            },
            "spec": {"unschedulable": true},
        })))
    }

    #[test]
    fn a_left_over_annotation_does_not_claim_a_cordon_by_hand() {
        assert!(cordoned_by("refit").is_ours(Some(UPGRADE)));
        assert!(!cordoned_by("refit").is_ours(Some("maintenance")));
        assert_eq!(cordoned_by("kubectl"), Cordon::Theirs(Some("kubectl".into())));
    }
}
