//! What passes between refit and an agent.

mod command;
mod failure;
mod files;
mod session;

pub use command::{Command, Exit};
pub use failure::{ErrorKind, FileError};
pub use files::{
    Access, Algorithm, Attributes, Entry, FileKind, Inspect, Metadata, Reply, Request, Timestamp,
};
pub use session::{Account, Group, Session, Uname};
