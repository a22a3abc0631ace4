//! Tests that drive the `refit` binary against real parts. One binary, one file a subject.

mod check;
#[expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]
mod conformance;
#[expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]
mod connection;
mod flow;
#[expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]
mod images;
mod flow;
mod files;
mod lab;
mod layers;
mod record;
mod templates;
mod system;

#[expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]
pub mod support;
