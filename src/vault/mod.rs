//! Ansible Vault's format.
