//! `patch_nodes`.
