//! Jinja with Ansible's meaning.
