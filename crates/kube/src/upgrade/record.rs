//! What an upgrade keeps in the cluster, so that any jump host can finish it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, SubsecRound, Utc};
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::health::Baseline;
use crate::marks::Marks;
use crate::objects::ConfigMap;
use crate::{Api, KubeError, Refusal, Version, lease};

const COLLECTION: &str = "/api/v1/namespaces/kube-system/configmaps";
const PATH: &str = "/api/v1/namespaces/kube-system/configmaps/refit-upgrade";
const KEY: &str = "record.json";
const PACKED_KEY: &str = "record.json.gz";
/// A ConfigMap holds 1 MiB, which the labels of a large cluster exceed.
const LARGEST_PLAIN: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub target: Version,
    pub hops: Vec<Version>,
    /// The releases whose kubeadm lagging workers go through, before their first hop.
    #[serde(default)]
    pub catch_up: Vec<Version>,
    pub started: DateTime<Utc>,
    pub started_by: String,
    /// The last run did all that it was asked, and left nodes that it was not given.
    pub is_paused: bool,
    /// The finished steps that concern a hop as a whole.
    pub steps: BTreeMap<Version, BTreeSet<String>>,
    /// Nodes that were begun and not finished.
    pub unfinished: BTreeMap<String, NodeProgress>,
    pub baseline: Baseline,
    /// Of the nodes that kubeadm or a new kubelet is at work on.
    pub marks: BTreeMap<String, Marks>,
    /// For each node, the kinds of file that its kubeadm is to be given.
    #[serde(default)]
    pub kubeadm_inputs: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeProgress {
    pub hop: Version,
    pub steps: BTreeSet<String>,
    /// How many watched the endpoints before the node's API server first went away.
    #[serde(default)]
    pub watchers: u64,
}

impl NodeProgress {
    /// Whether the steps so far may have left something down: a control plane's kubeadm that did
    /// not end, or a hook before the node that the hook after it has not answered.
    pub fn may_have_damaged(&self, is_control_plane: bool) -> bool {
        let has = |step| self.steps.contains(step);
        (is_control_plane && !has("kubeadm")) || (has("before_node") && !has("after_node"))
    }
}

impl Record {
    pub fn new(target: Version) -> Self {
        Self {
            target,
            hops: Vec::new(),
            catch_up: Vec::new(),
            started: Utc::now().trunc_subsecs(0),
            started_by: lease::operator(),
            is_paused: false,
            steps: BTreeMap::new(),
            unfinished: BTreeMap::new(),
            baseline: Baseline::new(),
            marks: BTreeMap::new(),
            kubeadm_inputs: BTreeMap::new(),
        }
    }

    pub fn has_step(&self, hop: Version, step: &str) -> bool {
        self.steps.get(&hop).is_some_and(|steps| steps.contains(step))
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
        let mut record = Record::new("1.33.4".parse().unwrap());
        record.steps.entry(record.target).or_default().insert("backup".into());
        for (workloads, field) in [(1, "data"), (20_000, "binaryData")] {
            record.baseline = (0..workloads).map(|n| (format!("Deployment shop/{n}"), 1)).collect();
            let object = record.pack().unwrap();
            assert!(object.get(field).is_some());
            assert_eq!(Record::unpack(&saved(object)).unwrap(), record);
        }
    }
}
