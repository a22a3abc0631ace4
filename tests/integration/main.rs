//! Tests that drive the `refit` binary against real parts. One binary, one file a subject.

mod lab;
