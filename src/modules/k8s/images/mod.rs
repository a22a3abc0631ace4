//! The images of a release: listing, placing, mirroring and pre-pulling them.

mod access;
mod cluster_names;
mod export;
mod list;
mod plan;
mod planned;
mod pull;
mod push;
mod runtime_info;
mod summary;
mod verify_bundle;

pub(super) use access::{Access, Watcher};
pub(super) use pull::pull_with_retries;
pub(super) use runtime_info::{ANSWER_TIME, connect, socket_of};

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<export::ImageExport>(),
    Definition::of::<list::ImageList>(),
    Definition::of::<plan::ImagePlan>(),
    Definition::of::<pull::ImagePull>(),
    Definition::of::<push::ImagePush>(),
    Definition::of::<runtime_info::RuntimeInfo>(),
    Definition::of::<verify_bundle::BundleVerify>(),
];
