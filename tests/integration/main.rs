//! Tests that drive the `refit` binary against real parts. One binary, one file a subject.

#![expect(clippy::unwrap_used, reason = "a test whose set-up fails should stop there")]

mod certificates;
mod check;
mod cluster;
mod conclusion;
mod conformance;
mod connection;
mod drain;
mod etcd;
mod files;
mod flow;
mod gates;
mod hand_edits;
mod http;
mod images;
mod input;
mod installing;
mod lab;
mod patch;
mod pipeline;
mod plan;
mod project_commands;
mod python;
mod record;
mod rehearsal;
mod restore;
mod resume;
mod roles;
mod scale;
mod scan;
mod secrets;
mod settings;
mod slice;
mod system;
mod tags;
mod templates;
mod tools;
mod upgrade;
mod upkeep;
mod writes;

pub mod support;
