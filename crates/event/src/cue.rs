//! What callback plugins are told beyond the events. None of it is shown or kept.

use refit_value::{Map, Text, Value};

use super::{Finished, TaskInfo};

/// A run, a play or a task, in the words of Ansible's objects.
#[derive(Default)]
pub struct Outline {
    /// Hosts, files and modules, which are never masked.
    pub names: Map,
    /// Keywords, arguments and variables as they are written, which may hold secrets.
    pub values: Map,
}

pub enum Cue<'a> {
    /// `index` is its place among the run's playbooks. Each play comes with its name.
    PlaybookStarted {
        index: usize,
        plays: Vec<(String, Outline)>,
    },
    /// It follows the event of the same name, as the next one does.
    PlayStarted {
        name: &'a str,
        outline: Outline,
    },
    TaskStarted {
        task: &'a TaskInfo,
        outline: Outline,
    },
    /// A host's turn at a task, even if it then skips it.
    HostStarted {
        task: &'a TaskInfo,
        host: &'a str,
    },
    /// A host has chosen what to include. Ansible has a result for that, and the events have none.
    IncludeChosen(Finished<'a>),
    Included {
        task_number: u64,
        what: &'a str,
        hosts: &'a [Text],
        label: Option<&'a Value>,
    },
    /// `max_fail_percentage` has ended the play.
    NoHostsLeft,
}
