//! The ConfigMap in which an upgrade records its progress, so that any jump host can finish it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, SubsecRound, Utc};
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Gate, HopGate, Step};
use crate::health::Baseline;
use crate::last_run::LastRun;
use crate::marks::Marks;
use crate::objects::ConfigMap;
use crate::{Api, KubeError, Refusal, Version, lease};

const COLLECTION: &str = "/api/v1/namespaces/kube-system/configmaps";
const PATH: &str = "/api/v1/namespaces/kube-system/configmaps/refit-upgrade";
const KEY: &str = "record.json";
const PACKED_KEY: &str = "record.json.gz";
/// A larger record is compressed, because a ConfigMap holds only 1 MiB.
const LARGEST_PLAIN: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UpgradeRecord {
    pub target: Version,
    pub hops: Vec<Version>,
    /// The releases whose kubeadm lagging workers go through, before their first hop.
    #[serde(default)]
    pub catch_up: Vec<Version>,
    pub started: DateTime<Utc>,
    pub started_by: String,
    /// The command of the last run that worked on the upgrade, and why it stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_run: Option<LastRun>,
    /// The last run succeeded on the nodes that it was given, and others are still to be upgraded.
    /// The next run then takes a new health baseline.
    pub is_paused: bool,
    /// The finished steps that concern a hop as a whole.
    pub steps: BTreeMap<Version, BTreeSet<Step>>,
    /// Every gate that a run of this upgrade was given, so that leaving out the variable opens none.
    #[serde(default)]
    pub gates: BTreeSet<Gate>,
    /// The gate that a run has reached and not passed.
    #[serde(default)]
    pub held_at: Option<HopGate>,
    /// Nodes that were begun and not finished.
    pub unfinished: BTreeMap<String, NodeProgress>,
    /// What was unhealthy before the first change, and is therefore tolerated.
    pub baseline: Baseline,
    /// The labels and taints of the nodes being changed, to put back any that kubeadm or the new
    /// kubelet removes.
    pub marks: BTreeMap<String, Marks>,
    /// For each node, whether its kubeadm was given patches or a configuration file. A re-run that
    /// leaves one out is refused.
    #[serde(default)]
    pub kubeadm_inputs: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeProgress {
    pub hop: Version,
    pub steps: BTreeSet<Step>,
    /// How many clients, such as kube-proxy, watched the endpoints before the node's API server
    /// was first restarted.
    #[serde(default)]
    pub watchers: u64,
}

impl NodeProgress {
    /// Whether the interrupted run may have left something down: kubeadm did not finish on a
    /// control plane, or the `before_node` hook ran and the `after_node` hook did not.
    pub fn may_have_damaged(&self, is_control_plane: bool) -> bool {
        let has = |step| self.steps.contains(&step);
        (is_control_plane && !has(Step::Kubeadm))
            || (has(Step::BeforeNode) && !has(Step::AfterNode))
    }
}

impl UpgradeRecord {
    pub fn new(target: Version) -> Self {
        Self {
            target,
            hops: Vec::new(),
            catch_up: Vec::new(),
            started: Utc::now().trunc_subsecs(0),
            started_by: lease::operator(),
            last_run: None,
            is_paused: false,
            steps: BTreeMap::new(),
            gates: BTreeSet::new(),
            held_at: None,
            unfinished: BTreeMap::new(),
            baseline: Baseline::new(),
            marks: BTreeMap::new(),
            kubeadm_inputs: BTreeMap::new(),
        }
    }

    pub fn has_step(&self, hop: Version, step: &Step) -> bool {
        self.steps.get(&hop).is_some_and(|steps| steps.contains(step))
    }

    pub fn has_passed(&self, HopGate { gate, hop }: HopGate) -> bool {
        self.has_step(hop, &Step::Gate(gate))
    }

    pub fn load(api: Api<'_>) -> Result<Option<Self>, KubeError> {
        let stored = api.get::<ConfigMap>(PATH)?;
        (stored.as_ref().map(Self::unpack).transpose()).map_err(|error| {
            KubeError::unreadable("the ConfigMap kube-system/refit-upgrade", error)
        })
    }

    /// Only the Lease's holder writes, so there is nothing to merge.
    pub fn save(&self, api: Api<'_>) -> Result<(), KubeError> {
        let object = self.pack().map_err(|error| KubeError::unreadable("the record", error))?;
        match api.replace(PATH, &object) {
            Err(error) if error.refusal() == Some(Refusal::NotFound) => {}
            other => return other,
        }
        match api.create(COLLECTION, &object) {
            Err(error) if error.refusal() == Some(Refusal::Conflict) => api.replace(PATH, &object),
            other => other,
        }
    }

    pub fn delete(api: Api<'_>) -> Result<(), KubeError> {
        api.delete(PATH)
    }

    fn pack(&self) -> std::io::Result<Value> {
        let text = serde_json::to_string_pretty(self)?;
        let mut object =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "refit-upgrade"}});
        if text.len() <= LARGEST_PLAIN {
            object["data"] = json!({KEY: text});
        } else {
            let mut packed = Vec::new();
            GzEncoder::new(text.as_bytes(), Compression::default()).read_to_end(&mut packed)?;
            object["binaryData"] = json!({PACKED_KEY: BASE64_STANDARD.encode(packed)});
        }
        Ok(object)
    }

    fn unpack(stored: &ConfigMap) -> std::io::Result<Self> {
        Ok(match stored.binary_data.get(PACKED_KEY) {
            Some(encoded) => {
                let packed = BASE64_STANDARD.decode(encoded).map_err(std::io::Error::other)?;
                serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(packed.as_slice())))?
            }
            None => serde_json::from_str(stored.data.get(KEY).map_or("", String::as_str))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objects::saved;

    #[test]
    fn a_large_record_is_packed() {
        let mut record = UpgradeRecord::new("1.33.4".parse().unwrap());
        record.steps.entry(record.target).or_default().insert(Step::Custom("backup".into()));
        for (workloads, field) in [(1, "data"), (20_000, "binaryData")] {
            record.baseline = (0..workloads).map(|n| (format!("Deployment shop/{n}"), 1)).collect();
            let object = record.pack().unwrap();
            assert!(object.get(field).is_some());
            assert_eq!(UpgradeRecord::unpack(&saved(object)).unwrap(), record);
        }
    }
}
