//! The program that refit runs on nodes, and the protocol that it speaks.

pub mod protocol;
