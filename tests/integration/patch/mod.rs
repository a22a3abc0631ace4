//! Patching nodes, without a cluster.
