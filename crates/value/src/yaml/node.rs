mod documents;

use crate::source::Position;
use crate::{Map, Value};

/// A YAML value and where it was written, with aliases and merge keys already resolved.
#[derive(Clone, Debug)]
pub struct Node {
    pub position: Position,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Scalar(Value),
    List(Vec<Node>),
    /// No key appears twice.
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// A tree that places all of `value` at one position.
    pub fn from_value(value: &Value, position: &Position) -> Self {
        let node = |value| Self::from_value(value, position);
        let kind = match value {
            Value::List(items) => Kind::List(items.iter().map(node).collect()),
            Value::Map(map) => Kind::Map(map.iter().map(|(k, v)| (node(k), node(v))).collect()),
            scalar => Kind::Scalar(scalar.clone()),
        };
        Self { position: position.clone(), kind }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Scalar(Value::Null))
    }

    pub fn to_value(&self) -> Value {
        match &self.kind {
            Kind::Scalar(value) => value.clone(),
            Kind::List(items) => items.iter().map(Self::to_value).collect(),
            Kind::Map(entries) => entries
                .iter()
                .map(|(key, value)| (key.to_value(), value.to_value()))
                .collect::<Map>()
                .into(),
        }
    }
}
