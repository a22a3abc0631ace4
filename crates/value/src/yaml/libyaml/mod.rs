//! libyaml's parser and emitter behind a safe interface. Its raw pointers stay in this folder.
#![expect(unsafe_code, reason = "libyaml-rs keeps the interface of the C library")]

pub mod emitter;
pub mod parser;
