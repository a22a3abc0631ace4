//! Puts a backup of the control plane back.
