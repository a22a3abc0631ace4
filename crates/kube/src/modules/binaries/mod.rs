//! kubeadm, kubelet and kubectl: finding, downloading and installing them.

mod fetch;
mod install;
mod node;
mod source;
mod stage;
mod versions;

pub(super) use node::{locate, open_scratch, reported_version};
pub(super) use source::{LeftOut, Origin, Release, binary_path, zypp_settings};
pub(super) use stage::staged_path;

pub(super) const NAMES: [&str; 3] = ["kubeadm", "kubelet", "kubectl"];
