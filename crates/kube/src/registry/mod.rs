//! Copies OCI images between registries and archives, with their digests unchanged wherever the
//! destination takes every platform.
//!
//! Everything here blocks. [`mirror`] does the copying, between any two stores: a [`Client`] for
//! registries, an [`Archive`] or an [`ArchiveWriter`].

mod archive;
mod archive_writer;
mod auth;
mod client;
mod credentials;
mod digest;
mod error;
mod http;
mod manifest;
mod mirror;
mod progress;
mod reference;
mod retry;
mod session;
mod store;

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

/// Hears what a copy does, from several threads.
pub trait Observer: Sync {
    fn progress(&self, message: &str);

    /// A password or token was learned, and must never be shown.
    fn secret(&self, secret: &str);
}
