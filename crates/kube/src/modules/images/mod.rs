//! The images of a release: listing, placing, mirroring and pre-pulling them.

mod access;
mod cluster_images;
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
pub(super) use planned::{Planned, Purpose};
pub(super) use pull::pull_with_retries;
pub(super) use runtime_info::{ANSWER_TIME, connect, socket_of};
