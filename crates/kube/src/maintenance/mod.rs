//! Work on a node that may reboot it. The Node is the record, so any later run can finish the work.

pub mod boot;
mod note;
pub mod patching;
mod rejoin;

pub use note::Note;
pub use rejoin::{await_absentees, await_etcd_host};
use serde_json::{Map, Value, json};

use super::{Api, KubeError};

/// Sets annotations of a Node, and removes those that have no value.
fn annotate(api: Api<'_>, node: &str, wanted: &[(&str, Option<String>)]) -> Result<(), KubeError> {
    let patched = api.patch_node(node, |node| {
        let changes: Map<String, Value> = (wanted.iter())
            .filter(|(key, value)| node.metadata.annotations.get(*key) != value.as_ref())
            .map(|(key, value)| ((*key).to_owned(), json!(value)))
            .collect();
        (!changes.is_empty()).then(|| json!({"metadata": {"annotations": changes}}))
    });
    patched.map(drop)
}
