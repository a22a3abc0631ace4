//! What a Node says about work that is under way on it.

use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::annotate;
use crate::cordon::Cordon;
use crate::health::Baseline;
use crate::objects::Node;
use crate::{Api, KubeError, lease};

const ANNOTATION: &str = "refit/maintenance";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Note {
    pub purpose: String,
    pub by: String,
    pub since: DateTime<Utc>,
    /// The user's name for the machine, which cannot say who it is while it reboots.
    pub host: String,
    /// The boot in which the work began, or in which the reboot was ordered.
    pub boot_id: String,
    pub is_reboot_ordered: bool,
    /// How many clients followed the endpoints, if this is a control plane.
    pub watchers: u64,
    /// What the health gate tolerated before the node was touched.
    pub baseline: Baseline,
}

impl Note {
    pub fn new(purpose: &str, host: &str, boot_id: &str) -> Self {
        Self {
            purpose: purpose.to_owned(),
            by: lease::operator(),
            since: Utc::now().trunc_subsecs(0),
            host: host.to_owned(),
            boot_id: boot_id.to_owned(),
            ..Self::default()
        }
    }

    pub fn of(node: &Node) -> Option<Self> {
        serde_json::from_str(node.metadata.annotations.get(ANNOTATION)?).ok()
    }

    /// Fails if the Node is in the middle of other work, whose note would be lost.
    pub fn own(node: &Node, purpose: &str) -> Result<Option<Self>, KubeError> {
        match Self::of(node) {
            Some(Self { purpose: other, by, since, .. }) if other != purpose => {
                let (name, since) = (node.name(), since.format("%F %R UTC"));
                Err(KubeError::Blocked {
                    what: format!("other work on {name} is unfinished"),
                    causes: vec![format!(
                        "{by} began `{other}` on {since}. Run that again, or give it up with \
                         `kubectl annotate node {name} {ANNOTATION}-` and `kubectl uncordon {name}`"
                    )],
                })
            }
            note => Ok(note),
        }
    }

    pub fn save(&self, api: Api<'_>, node: &str) -> Result<(), KubeError> {
        annotate(api, node, &[(ANNOTATION, Some(json!(self).to_string()))])
    }

    pub fn remove(api: Api<'_>, node: &str) -> Result<(), KubeError> {
        annotate(api, node, &[(ANNOTATION, None)])
    }

    /// Whether the one reboot that the work may order has happened.
    pub fn has_had_reboot(&self, boot_id: &str) -> bool {
        self.is_reboot_ordered && self.boot_id != boot_id
    }

    /// Whether the work keeps the node out of service, so that the cluster cannot be expected to
    /// be healthy before it is finished.
    pub fn holds_back(&self, node: &Node) -> bool {
        Cordon::of(node).is_ours(Some(&self.purpose)) || !node.is_ready()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objects::saved;

    #[test]
    fn only_an_ordered_reboot_counts() {
        let begun = Note::new("patch", "w1", "first");
        assert!(!begun.has_had_reboot("after a loss of power"));
        let ordered = Note { is_reboot_ordered: true, ..begun };
        assert!(!ordered.has_had_reboot("first"));
        assert!(ordered.has_had_reboot("second"));
    }

    #[test]
    fn other_work_is_not_overwritten() {
        let note = Note::new("plan/kernel", "w1", "first");
        let annotations = json!({ANNOTATION: json!(note).to_string()});
        let node = saved(json!({"metadata": {"name": "ip-1", "annotations": annotations}}));
        assert_eq!(Note::own(&node, "plan/kernel").unwrap(), Some(note));
        let refusal = Note::own(&node, "patch").unwrap_err().to_string();
        assert!(refusal.contains("kubectl annotate node ip-1 refit/maintenance-"), "{refusal}");
    }
}
