//! The narrow interface through which modules reach a node.
