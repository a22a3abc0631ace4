//! Ansible's control flow: playbooks, plays, batches, blocks and tasks.
//!
//! From the outside in: `playbooks` runs each play, `plays` cuts a play's hosts into batches,
//! `walk` goes through the play's tasks with one batch, `task` runs one of them on its hosts, and
//! `results` acts on what came of it.

mod banner;
mod batch;
mod board;
mod context;
mod effects;
mod halt;
mod handlers;
mod hosts;
mod include;
mod member;
mod meta;
mod outline;
mod playbooks;
mod plays;
mod results;
mod selection;
mod stats;
mod task;
mod throttles;
mod walk;

pub use outline::outline_of_run;
pub use playbooks::{RunRecord, play};
pub use plays::{heading_of, hosts_of};
pub use selection::tags_of;
