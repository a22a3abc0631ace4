//! What a host keeps while it joins, so that any run can finish or undo that.

use refit_host::Attributes;
use serde::{Deserialize, Serialize};

use crate::health::Baseline;
use crate::program::output;
use crate::{KubeError, Machine};

const FOLDER: &str = "/var/lib/refit";
pub const NOTE: &str = "/var/lib/refit/join.json";
/// Made on the host when kubeadm succeeds, which may be after refit has gone.
pub const JOINED: &str = "/var/lib/refit/joined";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Note {
    pub node: String,
    pub address: String,
    /// What the health gate tolerated before the host was touched.
    pub baseline: Baseline,
}

impl Note {
    pub fn load(machine: &Machine) -> Result<Option<Self>, KubeError> {
        let unreadable =
            |error| KubeError::unreadable(format!("{NOTE} on {}", machine.name), error);
        machine.read(NOTE)?.map(|text| serde_json::from_str(&text).map_err(unreadable)).transpose()
    }

    pub fn save(&self, machine: &Machine) -> Result<(), KubeError> {
        output(&*machine.host, &["mkdir", "-p", FOLDER])?;
        output(&*machine.host, &["rm", "-f", JOINED])?;
        let text = serde_json::json!(self).to_string();
        Ok(machine.host.write(NOTE, text, Attributes::with_mode(0o600))?)
    }

    /// Without the mark, the note would have a node that works undone. So the note goes first.
    pub fn remove(machine: &Machine) -> Result<(), KubeError> {
        output(&*machine.host, &["rm", "-f", NOTE, JOINED]).map(drop)
    }
}
