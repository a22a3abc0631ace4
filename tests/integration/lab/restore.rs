//! `restore_control_plane`.
