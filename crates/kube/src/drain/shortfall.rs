//! Telling a budget that is too strict from one whose workload lacks pods.
//!
//! With a number for `minAvailable`, a budget expects only the pods that exist. So it looks too
//! strict while a quota or a webhook keeps a replacement from being created.

use std::collections::HashMap;
use std::fmt;

use serde::Deserialize;

use super::{Cause, Obstacle};
use crate::objects::{Pod, objects};
use crate::{Api, KubeError};

objects! {
    struct Scale {
        spec: Count,
        status: Count,
    }
    struct Count {
        replicas: i64,
    }
}

/// A ReplicaSet or a StatefulSet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scaled {
    kind: String,
    namespace: String,
    name: String,
}

impl Scaled {
    pub(super) fn owner_of(pod: &Pod) -> Option<Self> {
        let owner = pod.metadata.controller()?;
        matches!(owner.kind.as_str(), "ReplicaSet" | "StatefulSet").then(|| Self {
            kind: owner.kind.clone(),
            namespace: pod.metadata.namespace.clone(),
            name: owner.name.clone(),
        })
    }

    fn scale(&self, api: Api<'_>) -> Result<Scale, KubeError> {
        let Self { kind, namespace, name } = self;
        let resource = kind.to_lowercase();
        let path = format!("/apis/apps/v1/namespaces/{namespace}/{resource}s/{name}/scale");
        Ok(api.get(&path)?.unwrap_or_default())
    }
}

impl fmt::Display for Scaled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

/// Asks about each workload once.
#[derive(Default)]
pub(super) struct Shortfalls(HashMap<Scaled, Scale>);

impl Shortfalls {
    /// Blames the workload wherever its missing pods would let the budget allow an eviction.
    pub fn review(&mut self, api: Api<'_>, obstacles: &mut [Obstacle]) -> Result<(), KubeError> {
        for Obstacle { cause, .. } in obstacles {
            let Cause::TooStrict { budget, needed, expected, owner: Some(owner) } = &*cause else {
                continue;
            };
            if !self.0.contains_key(owner) {
                self.0.insert(owner.clone(), owner.scale(api)?);
            }
            let Scale { spec, status } = &self.0[owner];
            let (replicas, missing) = (spec.replicas, spec.replicas - status.replicas);
            if expected + missing > *needed {
                let (budget, owner) = (budget.clone(), owner.clone());
                *cause = Cause::LacksPods { budget, owner, missing, replicas };
            }
        }
        Ok(())
    }
}
