//! Upgrade Plans, without a cluster.
