//! Playbooks and roles as typed values that know their file and line.
