//! What the journal stores. Every type here is part of its format, version 2.
//!
//! Fields are stored by their order and variants by their index, so either may be renamed, and a
//! new variant goes last. Any other change needs a new version of the format.

mod change;
mod digest;
mod exact;
mod identity;
mod note;
mod report;
mod revision;

pub use change::Change;
pub use digest::{digest, digest_by_parts, digest_bytes, first_bytes};
pub use exact::Exact;
pub use identity::Identity;
pub use note::{
    Edit, Inputs, JobProgress, JournalStore, Marker, Note, Rewrite, SourceDigests, StartedCommand,
    StepNote, TaskEnd, TaskNote,
};
pub use report::SavedReport;
pub use revision::{RevisionReader, RevisionWriter};
