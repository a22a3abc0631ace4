//! Tests that drive the `refit` binary against real parts. One binary, one file a subject.

mod check;
mod cluster;
#[expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]
mod conformance;
#[expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]
mod connection;
mod faulty_secrets;
mod files;
mod flow;
#[expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]
mod images;
mod lab;
mod layers;
#[expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]
mod project_commands;
mod python;
mod record;
#[expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]
mod roles;
mod system;
mod templates;

#[expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]
pub mod support;
