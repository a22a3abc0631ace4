//! What a host keeps while it joins, so that any run can finish or undo that.

use serde::{Deserialize, Serialize};

use crate::health::Baseline;
use crate::program::output;
use crate::{KubeError, Machine};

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
        machine.read_note(NOTE)
    }

    pub fn save(&self, machine: &Machine) -> Result<(), KubeError> {
        output(&*machine.host, &["rm", "-f", JOINED])?;
        machine.write_note(NOTE, self)
    }

    /// Without the mark, the note would have a node that works undone. So the note goes first.
    pub fn remove(machine: &Machine) -> Result<(), KubeError> {
        output(&*machine.host, &["rm", "-f", NOTE, JOINED]).map(drop)
    }
}
