//! What every module that touches a file has in common.

mod atomic;
mod backup;
mod changes;
mod content;
mod flags;

mod labels;
mod mode;
mod node_file;
pub mod path;
mod permissions;
mod text;
mod text_file;
mod write;

pub use atomic::atomically;
pub use changes::{Changes, text_diff};
pub use content::{Checksum, Content, md5, sha1};
pub use flags::Flags;

pub use mode::{Mode, octal};
pub use node_file::NodeFile;
pub use permissions::Permissions;
pub use text::{encode, end_line, split_lines};
pub use text_file::TextFile;
pub use write::{Installed, Writing};
