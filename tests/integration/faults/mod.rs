//! Faults of connections, nodes and disks.
