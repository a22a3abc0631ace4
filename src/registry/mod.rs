//! Copies OCI images between registries and archives.
