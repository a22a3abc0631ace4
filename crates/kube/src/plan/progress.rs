//! How far a Plan has got on a node, noted on the Node until the Plan's label replaces it.

use std::fmt;

use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Resolved;
use crate::objects::Node;
use crate::{Api, KubeError, lease};

pub const ANNOTATION_PREFIX: &str = "plan.refit/";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub hash: String,
    /// Each step runs at most once in an attempt. Only a failure or a new hash begins another.
    pub attempt: String,
    pub stage: Stage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    pub by: String,
    pub since: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Up to the end of the drain.
    Preparing,
    Upgrading,
    Upgraded,
}

impl Progress {
    pub fn new(hash: &str) -> Self {
        let attempt = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes());
        Self {
            hash: hash.to_owned(),
            attempt: attempt.into_uuid().to_string(),
            stage: Stage::Preparing,
            failure: None,
            by: lease::operator(),
            since: Utc::now().trunc_subsecs(0),
        }
    }

    pub fn of(node: &Node, plan: &str) -> Option<Self> {
        serde_json::from_str(node.metadata.annotations.get(&annotation(plan))?).ok()
    }

    pub fn can_continue(&self, hash: &str) -> bool {
        self.hash == hash && self.failure.is_none()
    }

    pub fn write(&self, api: Api<'_>, node: &str, plan: &str) -> Result<(), KubeError> {
        let patch =
            json!({"metadata": {"annotations": {annotation(plan): json!(self).to_string()}}});
        api.patch_node(node, |_| Some(patch.clone())).map(drop)
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = match self.stage {
            Stage::Preparing => "before the upgrade",
            Stage::Upgrading => "in the upgrade",
            Stage::Upgraded => "after the upgrade",
        };
        let (what, since) = (self.failure.as_deref().unwrap_or(stage), self.since);
        write!(f, "{what}; begun by {} on {}", self.by, since.format("%F %R UTC"))
    }
}

/// Labels the node and drops its progress, in one write.
pub fn finish(api: Api<'_>, node: &str, resolved: &Resolved) -> Result<(), KubeError> {
    let annotations = json!({annotation(&resolved.plan.name): Value::Null});
    let patch = json!({"metadata": {"labels": resolved.labels()?, "annotations": annotations}});
    api.patch_node(node, |_| Some(patch.clone())).map(drop)
}

fn annotation(plan: &str) -> String {
    format!("{ANNOTATION_PREFIX}{plan}")
}
