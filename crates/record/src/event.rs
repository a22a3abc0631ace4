//! The lines of `events.jsonl`. A change here that old readers cannot ignore needs a new [`VERSION`].

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use refit_engine::Slice;
use refit_event::board::Update;
use refit_event::conclusion::Conclusion;
use refit_event::{Status, Stream, Tally};
use refit_value::Map;
use serde::{Deserialize, Serialize};

use super::mask::Masker;

pub const VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub version: u32,
    pub run: String,
    pub time: DateTime<Utc>,
    #[serde(flatten)]
    pub event: RecordedEvent,
}

/// An [`Event`](refit_event::Event) as it is kept and shown: owned, serializable and masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum RecordedEvent {
    RunStarted {
        refit: String,
        playbooks: Vec<String>,
        check: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        slice: Option<Slice>,
    },
    RunResumed {
        refit: String,
        restored: usize,
    },
    PlayStarted {
        play: String,
        hosts: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        board: Option<String>,
        #[serde(flatten)]
        origin: Origin,
    },
    TaskStarted {
        play: String,
        task: String,
        task_number: u64,
        module: String,
        handler: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        bundled: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        host_count: Option<usize>,
        #[serde(flatten)]
        origin: Origin,
    },
    StepStarted {
        #[serde(flatten)]
        at: Place,
        #[serde(skip_serializing_if = "Option::is_none")]
        timeout_ms: Option<u64>,
    },
    Command {
        #[serde(flatten)]
        at: Place,
        command: String,
    },
    LogOpened {
        #[serde(flatten)]
        at: Place,
        log: String,
    },
    /// Only on the console, with `--stream`.
    Output {
        #[serde(flatten)]
        at: Place,
        stream: Stream,
        text: String,
    },
    Progress {
        #[serde(flatten)]
        at: Place,
        message: String,
        /// It is a status, which the next one replaces.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        transient: bool,
    },
    /// The step's last status no longer holds.
    ProgressCleared {
        #[serde(flatten)]
        at: Place,
    },
    Board(Update),
    Connection {
        host: String,
        /// Why, unless the host answers again.
        #[serde(skip_serializing_if = "Option::is_none")]
        lost: Option<String>,
    },
    Attachment {
        #[serde(flatten)]
        at: Place,
        name: String,
        path: String,
    },
    Retrying {
        #[serde(flatten)]
        at: Place,
        retries_left: u32,
        result: Map,
    },
    ItemFinished(Box<Outcome>),
    HostFinished(Box<Outcome>),
    Included {
        what: String,
        hosts: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        item: Option<String>,
    },
    PlayStopped {
        rule: String,
        not_attempted: Vec<String>,
    },
    Postponed {
        reason: String,
        not_attempted: Vec<String>,
    },
    Warning(Finding),
    Error(Finding),
    Note {
        verbosity: u8,
        #[serde(skip_serializing_if = "Option::is_none")]
        host: Option<String>,
        message: String,
    },
    Conclusion(Conclusion),
    /// Only with `REFIT_LOG`.
    Trace(Trace),
    /// Only on the console.
    Heartbeat {
        busy: Vec<Busy>,
    },
    Recap {
        hosts: Vec<HostTally>,
        stats: Map,
    },
    RunFinished {
        exit_code: u8,
    },
    /// An event that a later refit added.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

/// Which step an event is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub play: String,
    pub task: String,
    pub task_number: u64,
    pub host: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegate: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item_index: Option<usize>,
    pub attempt: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub at: Place,
    #[serde(flatten)]
    pub origin: Origin,
    pub status: Status,
    pub ignored: bool,
    pub elapsed_ms: u64,
    /// How many `item_finished` events came before this `host_finished`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    pub result: Map,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown: Option<Map>,
    /// In unified form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostic: Option<Finding>,
    /// The last lines that a failed step printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tail: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub(crate) message: String,
    #[serde(flatten)]
    pub origin: Origin,
    /// The message with the source line, the includes and the help.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostTally {
    pub host: String,
    #[serde(flatten)]
    pub tally: Tally,
}

/// A line of refit's own diagnostics.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    pub level: String,
    pub target: String,
    pub message: String,
    /// The name of each span around the line, outermost first, by its kind: `play`, `task`...
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub spans: IndexMap<String, String>,
}

/// A step that is running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Busy {
    pub host: String,
    pub task: String,
    pub elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// The last line that it printed.
    pub latest: String,
}

impl Outcome {
    pub(crate) fn went_wrong(&self) -> bool {
        self.status.went_wrong()
    }

    /// Why it went wrong, or what it has to say.
    pub(crate) fn message(&self) -> String {
        let said = || self.result.get("msg").map(ToString::to_string).unwrap_or_default();
        self.diagnostic.as_ref().map_or_else(said, |diagnostic| diagnostic.text.clone())
    }

    /// Such as `failed (item=a) (ignored): non-zero return code`.
    pub(crate) fn verdict(&self) -> String {
        let status = match self.status {
            Status::Ok => "ok",
            Status::Changed => "changed",
            Status::Skipped => "skipped",
            Status::Failed => "failed",
            Status::TimedOut => "timed out",
            Status::Unreachable => "unreachable",
        };
        let item = self.at.item.as_ref().map(|item| format!(" (item={item})")).unwrap_or_default();
        let ignored = if self.ignored && self.went_wrong() { " (ignored)" } else { "" };
        let message = self.message();
        let colon = if message.is_empty() { "" } else { ": " };
        format!("{status}{item}{ignored}{colon}{message}")
    }
}

impl RecordedEvent {
    /// Masks all that came from a template or a host. Hosts and files keep their names.
    pub(super) fn mask(&mut self, masker: &Masker, mask: &str) {
        let mut names: Vec<&mut String> = Vec::new();
        let mut texts: Vec<&mut String> = Vec::new();
        let mut maps: Vec<&mut Map> = Vec::new();
        let mut place = None;
        match self {
            Self::PlayStarted { play, .. } => names.push(play),
            Self::TaskStarted { play, task, .. } => names.extend([play, task]),
            Self::StepStarted { at, timeout_ms: _ }
            | Self::LogOpened { at, log: _ }
            | Self::ProgressCleared { at }
            | Self::Attachment { at, name: _, path: _ } => place = Some(at),
            Self::Command { at, command: text }
            | Self::Output { at, stream: _, text }
            | Self::Progress { at, message: text, transient: _ } => {
                place = Some(at);
                texts.push(text);
            }
            Self::Retrying { at, retries_left: _, result } => {
                place = Some(at);
                maps.push(result);
            }
            Self::ItemFinished(outcome) | Self::HostFinished(outcome) => {
                let Outcome { at, result, shown, diff, diagnostic, tail, .. } = &mut **outcome;
                place = Some(at);
                texts.extend(diff.iter_mut().chain(tail));
                texts.extend(diagnostic.iter_mut().flat_map(Finding::texts));
                maps.extend(shown.iter_mut().chain([result]));
            }
            Self::Included { what: _, hosts: _, item } => texts.extend(item),
            Self::Warning(finding) | Self::Error(finding) => texts.extend(finding.texts()),
            Self::Note { message, .. } => texts.push(message),
            Self::Board(update) => texts.extend(&mut update.title),
            Self::Connection { host: _, lost } => texts.extend(lost),
            Self::Conclusion(conclusion) => texts.extend(conclusion.texts_mut()),
            Self::Trace(Trace { level: _, target: _, message, spans }) => {
                texts.push(message);
                let rendered = spans.iter_mut().filter(|(kind, _)| *kind != "host");
                names.extend(rendered.map(|(_, name)| name));
            }
            Self::Heartbeat { busy } => busy.iter_mut().for_each(|step| step.mask(masker)),
            Self::Recap { hosts: _, stats } => maps.push(stats),
            Self::RunStarted { .. }
            | Self::RunResumed { .. }
            | Self::PlayStopped { .. }
            | Self::Postponed { .. }
            | Self::RunFinished { .. }
            | Self::Unknown => {}
        }
        if let Some(Place { play, task, item, .. }) = place {
            names.extend([play, task]);
            texts.extend(item);
        }
        for name in names {
            if let Some(masked) = masker.replaced_name(name, mask) {
                *name = masked;
            }
        }
        for text in texts {
            if let Some(masked) = masker.replaced(text, mask) {
                *text = masked;
            }
        }
        for map in maps {
            *map = masker.map(map, mask);
        }
    }

    pub(super) fn result_mut(&mut self) -> Option<&mut Map> {
        match self {
            Self::Retrying { result, .. } => Some(result),
            Self::ItemFinished(outcome) | Self::HostFinished(outcome) => Some(&mut outcome.result),
            _ => None,
        }
    }

    /// The file in the run folder that the event names.
    pub(super) fn file_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::LogOpened { log: path, .. } | Self::Attachment { path, .. } => Some(path),
            Self::ItemFinished(outcome) | Self::HostFinished(outcome) => outcome.log.as_mut(),
            _ => None,
        }
    }
}

impl Trace {
    /// Such as `06:42:20.001 [play Deploy > task Greet > host web1] debug refit::host::ssh: ...`.
    pub(super) fn line(&self) -> String {
        let Self { level, target, message, spans } = self;
        let spans: Vec<_> = spans.iter().map(|(kind, name)| format!("{kind} {name}")).collect();
        let spans =
            if spans.is_empty() { String::new() } else { format!(" [{}]", spans.join(" > ")) };
        format!("{}{spans} {level} {target}: {message}", Utc::now().format("%T%.3f"))
    }
}

impl Busy {
    pub(super) fn mask(&mut self, masker: &Masker) {
        (self.task, self.latest) = (masker.name(&self.task), masker.text(&self.latest));
    }
}

impl Finding {
    fn texts(&mut self) -> [&mut String; 2] {
        [&mut self.message, &mut self.text]
    }
}
