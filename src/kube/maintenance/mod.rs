//! Patching and rebooting nodes.
