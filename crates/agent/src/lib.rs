//! The protocol between refit and the agent, the small program that it runs on each node.
//!
//! This library is only [`protocol`]: the requests, replies and frames that both ends share. The
//! program itself begins in `main.rs`. It serves one connection on its standard input and output,
//! with `files` answering requests about files and `commands` running commands that outlive the
//! connection.
//!
//! Every node receives the agent, so it is static and has few dependencies. `refit_host` builds it,
//! embeds it and is the other end.

pub mod protocol;
