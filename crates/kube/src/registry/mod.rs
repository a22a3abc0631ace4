//! Copies OCI images between registries and archives, with their digests unchanged wherever the
//! destination takes every platform.
//!
//! A [`Mirror`] copies from a [`Source`] to a [`Destination`]. Those are a [`Client`] for
//! registries, an [`Archive`] or an [`ArchiveWriter`], and each call to one is a single blocking
//! attempt. The mirror runs a tokio task for each image and each blob. tokio limits how many run
//! at once, times the pauses of a [`Retry`], and cancels them all when the playbook's task ends.

mod archive;
mod archive_writer;
mod auth;
mod client;
mod credentials;
mod digest;
mod error;
mod manifest;
mod mirror;
mod progress;
mod reference;
mod retry;
mod session;
mod store;
mod tasks;
mod transfer;
mod tree;

pub use archive::{Archive, Member};
pub use archive_writer::ArchiveWriter;
pub use client::{Client, Settings};
pub use credentials::Login;
pub use digest::{Digest, Verified};
pub use error::Error;
pub use manifest::Descriptor;
pub use mirror::{Job, Mirror, Report, State, Survey};
pub use reference::{Prefix, Reference};
pub use retry::Retry;
pub use store::{Destination, Nothing, Source};
pub use tasks::Tasks;

/// Is told what a copy does, from several threads.
pub trait Observer: Send + Sync {
    fn progress(&self, message: &str);

    /// A password or token was learned, and must never be shown.
    fn secret(&self, secret: &str);
}
