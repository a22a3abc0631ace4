//! A collection as the API server sums it up for `kubectl get`: one row for each object.

use serde::Deserialize;
use serde_json::Value;

use super::Connection;
use crate::KubeError;
use crate::objects::{Condition, Meta, Node, objects};

pub const NODES: &str = "/api/v1/nodes";
const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

/// It names no resource version, so the server answers with all that etcd holds by then.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Table {
    pub metadata: Meta,
    column_definitions: Vec<Column>,
    pub rows: Vec<Row>,
}

objects! {
    struct Column {
        name: String,
    }
    struct Row {
        cells: Vec<Value>,
        object: Option<Object>,
    }
    struct Object {
        metadata: Meta,
    }
}

impl Table {
    /// `included` is how much of each object comes with its row: `None` or `Metadata`.
    pub fn of(connection: &Connection, path: &str, included: &str) -> Result<Self, KubeError> {
        connection.read_as(&format!("{path}?includeObject={included}"), TABLE)
    }

    pub fn column(&self, name: &str) -> Result<usize, KubeError> {
        (self.column_definitions.iter().position(|column| column.name == name))
            .ok_or_else(|| KubeError::unreadable("a table", format!("it has no column {name}")))
    }
}

impl Row {
    pub fn text(&self, column: usize) -> String {
        match self.cells.get(column) {
            Some(Value::String(text)) => text.clone(),
            other => other.map(Value::to_string).unwrap_or_default(),
        }
    }
}

/// Of each Node only the metadata, the kubelet's version, and whether it is Ready or cordoned.
pub fn nodes(connection: &Connection) -> Result<Vec<Node>, KubeError> {
    let table = Table::of(connection, NODES, "Metadata")?;
    let (status, version) = (table.column("Status")?, table.column("Version")?);
    let node = |row: Row| {
        let (mut node, status) = (Node::default(), row.text(status));
        let says = |word| status.split(',').any(|it| it == word);
        node.spec.unschedulable = says("SchedulingDisabled");
        node.status.conditions.extend(says("Ready").then(|| Condition {
            r#type: "Ready".to_owned(),
            status: "True".to_owned(),
            ..Condition::default()
        }));
        node.status.node_info.kubelet_version = row.text(version);
        let bare = || KubeError::unreadable(NODES, "a row has no metadata");
        node.metadata = row.object.ok_or_else(bare)?.metadata;
        Ok(node)
    };
    table.rows.into_iter().map(node).collect()
}
