//! YAML 1.1 as Ansible reads it, with a position on every node.
