//! The names by which storage networks know the node.

use refit_value::map;
use refit_value::{Map, Value};

use super::snapshot::{Needs, Snapshot};

const ISCSI_FILE: &str = "/etc/iscsi/initiatorname.iscsi";
pub const ISCSI: Needs = Needs::files(&[ISCSI_FILE]);

pub fn iscsi(node: &Snapshot) -> Map {
    let name = node.text(ISCSI_FILE).lines().find_map(|line| line.strip_prefix("InitiatorName="));
    map! { "iscsi_iqn" => name.unwrap_or_default() }
}

const NVME_FILE: &str = "/etc/nvme/hostnqn";
pub const NVME: Needs = Needs::files(&[NVME_FILE]);

pub fn nvme(node: &Snapshot) -> Map {
    let name = node.text(NVME_FILE).lines().find(|line| line.starts_with("nqn."));
    map! { "hostnqn" => name.unwrap_or_default() }
}

const PORTS: &str = "/sys/class/fc_host/*/port_name";
pub const FIBRE_CHANNEL: Needs = Needs { globs: &[PORTS], contents: &[PORTS], ..Needs::NOTHING };

pub fn fibre_channel(node: &Snapshot) -> Map {
    let names = node.glob(PORTS).map(|path| node.text(path).trim_start_matches("0x"));
    map! { "fibre_channel_wwn" => names.collect::<Value>() }
}
