//! What passes between refit and an agent.

mod command;
mod failure;
mod files;
pub mod frame;
mod login_files;
mod message;
mod preamble;
mod replacement;
mod session;

pub use command::{Captured, Command, Exit, LINGER, LONGEST_LINGER, MOST_LATE_BYTES, Shortfall};
pub use failure::{ErrorKind, FileError};
pub use files::{
    Access, Algorithm, Attributes, FileContent, FileKind, Inspect, ListedFile, Metadata, Reply,
    Request, Space, Timestamp,
};
pub use login_files::LOGIN_FILES;
pub use message::{
    Address, Attach, FromAgent, GRACE, HEARTBEAT, Outcome, Stream, ToAgent, VERSION, WINDOW,
};
pub use preamble::{KnownParts, Part};
pub use replacement::{Expected, LOCKED, NewContent, Replacement};
pub use session::{Account, Group, Session, Uname};
