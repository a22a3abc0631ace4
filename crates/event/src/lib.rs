//! What a run reports, and which text in it is a secret.
//!
//! The engine and the modules never print. They describe what happens as an [`Event`], and hand it
//! to a [`Sink`]. In a run, the sink is `refit_record::Recorder`, which masks the event, writes it
//! to the run folder and shows it. Until then an event holds its secrets in clear.
//!
//! Most events are about a [`Step`], which is one attempt at a task on one host. [`Finished`] says
//! how a step ended, with its [`Status`] and result.
//!
//! [`secret`] recognises secrets by their names and shapes. Whoever finds one tells
//! [`Sink::learn_secrets`].

pub mod board;
pub mod conclusion;
pub mod cue;
mod result;
pub mod screen;
pub mod secret;

use std::sync::Arc;
use std::time::Duration;

use conclusion::Conclusion;
pub use result::{Diff, Status, Tally};
use serde::{Deserialize, Serialize};

use refit_value::source::{Diagnostic, Position};
use refit_value::{Map, Text, Value};

/// The one gate between a run and the outside. It is called from many threads.
pub trait Sink: Send + Sync {
    fn emit(&self, event: Event<'_>);

    /// Masks these values from now on, and scrubs them from what the run already wrote.
    fn learn_secrets(&self, secrets: Vec<String>);

    fn learn_secret(&self, secret: &str) {
        self.learn_secrets(vec![secret.to_owned()]);
    }

    /// Masks text that leaves the run some other way than as an event. The default is for a sink
    /// that keeps no secrets.
    fn mask(&self, text: &str) -> String {
        text.to_owned()
    }

    /// Whether callback plugins run. If not, a cue is not worth making.
    fn has_callbacks(&self) -> bool {
        false
    }

    fn cue(&self, _: cue::Cue<'_>) {}

    /// Whether anyone gets the whole result of a step that has succeeded.
    fn shows_results(&self) -> bool {
        true
    }
}

/// A task as the user sees it.
#[derive(Debug)]
pub struct TaskInfo {
    /// Counts the tasks of a run from 1, in the order that they start.
    pub number: u64,
    /// The rendered name with its role in front (`role : name`), or the module's name.
    pub name: String,
    /// The name before it was rendered. What the user wrote in clear is never masked.
    pub written_name: String,
    /// The length of the `role : ` with which both names begin, if they do.
    pub role_length: usize,
    pub module: String,
    /// Its module gathers facts, which are too many to print with `-v`.
    pub gathers_facts: bool,
    /// Its result is registered under a secret's name, so what it prints is one.
    pub prints_secret: bool,
    /// Later tasks can read its result, so values that cost something to find are worth finding.
    pub is_registered: bool,
    /// A `rescue` can read its result if it fails.
    pub has_rescue: bool,
    pub position: Option<Position>,
    pub is_handler: bool,
    /// It is written in a playbook or role that refit ships, and not in a hook or a user's role.
    pub is_bundled: bool,
    /// How many hosts have it to do. The free strategy cannot tell.
    pub host_count: Option<usize>,
}

/// One try of a task on one host, for one loop item.
#[derive(Clone, Debug)]
pub struct Step {
    pub task: Arc<TaskInfo>,
    pub host: Text,
    pub delegate: Option<Text>,
    pub item: Option<Item>,
    /// Counts from 1.
    pub attempt: u32,
    /// Commands, output, labels and results of this step must be neither shown nor kept.
    pub no_log: bool,
}

impl Step {
    pub fn first(task: &Arc<TaskInfo>, host: &Text) -> Self {
        let (task, host) = (Arc::clone(task), host.clone());
        Self { task, host, delegate: None, item: None, attempt: 1, no_log: false }
    }
}

#[derive(Clone, Debug)]
pub struct Item {
    pub index: usize,
    /// The item, or its `loop_control.label`.
    pub label: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    Stdout,
    Stderr,
}

/// How a loop item, or a whole task, ended on a host.
#[derive(Clone, Copy, Debug)]
pub struct Finished<'a> {
    pub step: &'a Step,
    pub status: Status,
    /// What `register` would hold.
    pub result: &'a Map,
    /// `ignore_errors` or `ignore_unreachable` lets the host go on.
    pub ignored: bool,
    /// The part of the result that is the task's purpose, as with `debug`. Shown without `-v`.
    pub shown: Option<&'a Map>,
    /// Only in diff mode.
    pub diffs: &'a [Diff],
    /// Where the playbook is at fault, if it is.
    pub diagnostic: Option<&'a Diagnostic>,
    pub elapsed: Duration,
}

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    RunStarted {
        playbooks: &'a [String],
        check: bool,
    },
    /// `restored` counts the tasks that hosts have finished, which send no events again.
    RunResumed {
        restored: usize,
    },
    /// Once for each batch of a play. `hosts` is empty if none matched.
    PlayStarted {
        name: &'a str,
        written_name: &'a str,
        position: Option<&'a Position>,
        hosts: &'a [Text],
        /// The bundled playbook on whose [`board`] the play is shown.
        board: Option<&'a str>,
    },
    TaskStarted(&'a Arc<TaskInfo>),
    /// A module begins its work. Not sent for a step that is skipped.
    StepStarted {
        step: &'a Step,
        timeout: Option<Duration>,
    },
    /// A command begins. The output that follows is its own.
    Command {
        step: &'a Step,
        line: &'a str,
    },
    /// Bytes as they arrive, cut anywhere.
    Output {
        step: &'a Step,
        stream: Stream,
        bytes: &'a [u8],
    },
    /// A remark or a question of a long module. Shown without `-v`, and logged.
    Progress {
        step: &'a Step,
        message: &'a str,
    },
    /// What a step is doing or waiting for now. It holds until the next one, the next command or
    /// the step's end. A board shows it in place, and other views as they show progress.
    Status {
        step: &'a Step,
        message: Option<&'a str>,
    },
    Board(&'a board::Update),
    /// A host has stopped answering, for the reason in `lost`, or answers again.
    Connection {
        host: &'a str,
        lost: Option<&'a str>,
    },
    /// A file for the run folder, such as the diagnostics of a failure. It is masked like a log.
    Attachment {
        step: &'a Step,
        name: &'a str,
        bytes: &'a [u8],
    },
    /// `until` is not met yet; another attempt follows.
    Retrying {
        step: &'a Step,
        retries_left: u32,
        result: &'a Map,
    },
    ItemFinished(Finished<'a>),
    /// The last event of a task on a host. After a loop, `result` holds `results`.
    HostFinished(Finished<'a>),
    Included {
        what: &'a str,
        hosts: &'a [Text],
        label: Option<&'a Value>,
    },
    /// A rule such as `max_fail_percentage` ended the play.
    PlayStopped {
        rule: &'a str,
        not_attempted: &'a [Text],
    },
    /// A window or a deadline leaves the rest of the run for later.
    Postponed {
        reason: &'a str,
        not_attempted: &'a [Text],
    },
    /// A warning, or an error that ends the run.
    Diagnostic(&'a Diagnostic),
    /// Shown when there are at least `verbosity` `-v` flags.
    Note {
        verbosity: u8,
        host: Option<&'a str>,
        message: &'a str,
    },
    /// The plan, or why the run stopped. The console shows it last.
    Conclusion(&'a Conclusion),
    /// `recap` is absent when an error ended the run. `stats` holds what `set_stats` gave.
    RunFinished {
        recap: Option<&'a [(Text, Tally)]>,
        stats: &'a Map,
        exit_code: u8,
    },
}
