//! The Nodes as the API server last showed them, for when it no longer answers.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::Version;
use super::cordon::Cordon;
use super::maintenance::Note;
use super::objects::Node;
use super::plan::progress::ANNOTATION_PREFIX;

#[derive(Default)]
pub struct SeenNodes(Mutex<BTreeMap<String, SeenNode>>);

#[derive(Clone, Debug)]
pub struct SeenNode {
    pub kubelet: Option<Version>,
    pub is_ready: bool,
    pub cordon: Cordon,
    /// The purpose of the patching or the Plan that was begun on it and not finished.
    pub unfinished: Option<String>,
}

impl SeenNodes {
    pub fn note(&self, node: &Node) {
        self.0.lock().insert(node.name().to_owned(), SeenNode::of(node));
    }

    pub fn note_all(&self, nodes: &[Node]) {
        let seen = nodes.iter().map(|node| (node.name().to_owned(), SeenNode::of(node)));
        *self.0.lock() = seen.collect();
    }

    pub fn all(&self) -> BTreeMap<String, SeenNode> {
        self.0.lock().clone()
    }
}

impl SeenNode {
    pub fn of(node: &Node) -> Self {
        let mut annotations = node.metadata.annotations.keys();
        let plan = annotations.find_map(|key| key.strip_prefix(ANNOTATION_PREFIX));
        Self {
            kubelet: node.kubelet(),
            is_ready: node.is_ready(),
            cordon: Cordon::of(node),
            unfinished: (Note::of(node).map(|note| note.purpose))
                .or_else(|| plan.map(|name| format!("plan/{name}"))),
        }
    }
}
