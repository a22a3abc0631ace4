//! What the board knows of each host. An event costs the same however many rows there are.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use refit_event::board::{Turn, Update};

use crate::event::{Busy, Outcome, Place, RecordedEvent};

#[derive(Default)]
pub struct Board {
    pub title: Option<String>,
    pub play: String,
    pub began: Option<Instant>,
    pub rows: IndexMap<String, Row>,
    /// When the newest task began.
    pub task_began: Option<Instant>,
    /// The tasks of this batch, by number.
    tasks: HashMap<u64, Kind>,
    expected_end: Option<Instant>,
    pub has_failure: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// The user's, as in a hook.
    #[default]
    Own,
    /// The user's, with one of refit's own modules, which says itself what it waits for.
    OwnWithStatus,
    /// refit's, with one of its own modules or an `assert`, whose failure explains itself.
    Bundled,
    /// Any other in a bundled file. The user may have added it to a copy.
    BundledBuiltin,
    ArgumentCheck,
    /// It ends a `rescue` by failing again.
    Stop,
}

impl Kind {
    fn of(module: &str, is_bundled: bool) -> Self {
        match (module.rsplit('.').next(), module.starts_with("refit."), is_bundled) {
            (Some("validate_argument_spec"), ..) => Self::ArgumentCheck,
            (Some("fail" | "stop"), _, true) => Self::Stop,
            (Some("assert"), _, true) | (_, true, true) => Self::Bundled,
            (_, false, true) => Self::BundledBuiltin,
            (_, true, false) => Self::OwnWithStatus,
            (_, false, false) => Self::Own,
        }
    }

    pub fn is_own(self) -> bool {
        matches!(self, Self::Own | Self::OwnWithStatus)
    }
}

#[derive(Default)]
pub struct Row {
    pub version: String,
    pub turn: Option<Turn>,
    turn_began: Option<Instant>,
    turn_took: Option<Duration>,
    /// The running step, or the last.
    pub step: Option<Step>,
    pub failure: Option<Failure>,
    /// Since when the host has not answered, and why.
    pub lost: Option<(Instant, String)>,
}

pub struct Step {
    number: u64,
    pub name: String,
    pub began: Instant,
    pub ended: Option<Instant>,
    kind: Kind,
    status: String,
    output: String,
}

pub struct Failure {
    pub step: String,
    pub cause: String,
    /// The user's own `rescue` may yet deal with it.
    is_own: bool,
}

/// A change to the board that deserves a line in the log.
pub enum News {
    Title(String),
    Begun(Vec<String>),
    Done(Vec<String>),
    Lost { host: String, reason: String },
    Back { host: String, after: Duration },
}

impl Board {
    pub fn follow(&mut self, event: &RecordedEvent) -> Vec<News> {
        match event {
            RecordedEvent::PlayStarted { play, hosts, .. } => {
                self.play.clone_from(play);
                self.began.get_or_insert_with(Instant::now);
                self.tasks.clear();
                self.has_failure = false;
                hosts.iter().for_each(|host| self.row(host).failure = None);
            }
            RecordedEvent::TaskStarted { task_number, module, bundled, .. } => {
                self.tasks.insert(*task_number, Kind::of(module, *bundled));
                self.task_began = Some(Instant::now());
            }
            RecordedEvent::StepStarted { at, .. } => self.begin_step(at),
            RecordedEvent::Progress { at, message, .. } => self.set_status(at, message),
            RecordedEvent::ProgressCleared { at } | RecordedEvent::Command { at, .. } => {
                self.set_status(at, "");
            }
            RecordedEvent::Retrying { at, retries_left, .. } => {
                self.set_status(at, &format!("trying again, {retries_left} times at most"));
            }
            RecordedEvent::HostFinished(outcome) => self.end_step(outcome),
            RecordedEvent::Board(update) => return self.update(update),
            RecordedEvent::Connection { host, lost } => {
                return Vec::from_iter(self.connection(host, lost.as_deref()));
            }
            _ => {}
        }
        Vec::new()
    }

    pub fn note_output(&mut self, busy: &[Busy]) {
        for Busy { host, latest, .. } in busy {
            let step = self.rows.get_mut(host).and_then(|row| row.step.as_mut());
            if let Some(step) = step.filter(|step| step.kind == Kind::Own) {
                step.output.clone_from(latest);
            }
        }
    }

    pub fn kind_of(&self, at: &Place) -> Kind {
        self.tasks.get(&at.task_number).copied().unwrap_or_default()
    }

    /// Such as `about 6 min left`.
    pub fn time_left(&self) -> Option<String> {
        let end = self.expected_end.filter(|_| !self.has_failure)?;
        let seconds = end.saturating_duration_since(Instant::now()).as_secs();
        Some(match (seconds, (seconds + 30) / 60) {
            (0, _) => "longer than estimated".to_owned(),
            (..60, _) => "under 1 min left".to_owned(),
            (_, minutes @ ..60) => format!("about {minutes} min left"),
            (_, minutes) => format!("about {} h {} min left", minutes / 60, minutes % 60),
        })
    }

    fn row(&mut self, host: &str) -> &mut Row {
        self.rows.entry(host.to_owned()).or_default()
    }

    fn begin_step(&mut self, at: &Place) {
        let kind = self.kind_of(at);
        if matches!(kind, Kind::ArgumentCheck | Kind::Stop) {
            return;
        }
        let row = self.row(&at.host);
        row.failure.take_if(|failure| failure.is_own && kind.is_own());
        // The clock runs on through a loop's items and a task's attempts.
        let began = row.running().filter(|step| step.number == at.task_number).map(|it| it.began);
        row.step = Some(Step {
            number: at.task_number,
            name: step_name(&at.task).to_owned(),
            began: began.unwrap_or_else(Instant::now),
            ended: None,
            kind,
            status: String::new(),
            output: String::new(),
        });
    }

    fn set_status(&mut self, at: &Place, status: &str) {
        if let Some(step) = &mut self.row(&at.host).step {
            status.clone_into(&mut step.status);
        }
    }

    fn end_step(&mut self, outcome: &Outcome) {
        let (kind, has_failed) =
            (self.kind_of(&outcome.at), outcome.went_wrong() && !outcome.ignored);
        self.has_failure |= has_failed && !kind.is_own();
        let row = self.row(&outcome.at.host);
        if let Some(step) = &mut row.step {
            step.ended.get_or_insert_with(Instant::now);
        }
        if has_failed && kind != Kind::Stop {
            row.failure.get_or_insert_with(|| Failure {
                step: step_name(&outcome.at.task).to_owned(),
                cause: first_line(&outcome.message()).to_owned(),
                is_own: kind.is_own(),
            });
        }
    }

    fn update(&mut self, update: &Update) -> Vec<News> {
        if let Some(seconds) = update.seconds_left {
            let left = Some(Duration::from_secs(seconds)).filter(|left| !left.is_zero());
            self.expected_end = left.and_then(|left| Instant::now().checked_add(left));
        }
        let (mut begun, mut done) = (Vec::new(), Vec::new());
        for change in &update.rows {
            let row = self.row(&change.host);
            change.version.iter().for_each(|version| row.version.clone_from(version));
            let Some(turn) = change.turn.filter(|turn| row.turn != Some(*turn)) else { continue };
            let began = row.turn_began.take();
            (row.turn, row.turn_took) = (Some(turn), None);
            match (turn, began) {
                (Turn::Begun, _) => {
                    row.turn_began = Some(Instant::now());
                    begun.push(change.host.clone());
                }
                (Turn::Done, Some(began)) => {
                    (row.turn_took, row.failure) = (Some(began.elapsed()), None);
                    done.push(change.host.clone());
                }
                _ => {}
            }
        }
        let title = update.title.clone().filter(|title| self.title.as_ref() != Some(title));
        if title.is_some() {
            self.title.clone_from(&title);
        }
        let begun = (!begun.is_empty()).then_some(News::Begun(begun));
        let done = (!done.is_empty()).then_some(News::Done(done));
        [title.map(News::Title), begun, done].into_iter().flatten().collect()
    }

    fn connection(&mut self, host: &str, lost: Option<&str>) -> Option<News> {
        let (row, host) = (self.row(host), host.to_owned());
        let Some(reason) = lost else {
            return row.lost.take().map(|(since, _)| News::Back { host, after: since.elapsed() });
        };
        let reason = first_line(reason).to_owned();
        row.lost = Some((Instant::now(), reason.clone()));
        Some(News::Lost { host, reason })
    }
}

impl Row {
    pub fn running(&self) -> Option<&Step> {
        self.step.as_ref().filter(|step| step.ended.is_none())
    }

    /// Of the host's turn, or outside it, of its step.
    pub fn elapsed(&self) -> Option<Duration> {
        let began = self.turn_began.or(self.running().map(|step| step.began));
        began.map(|began| began.elapsed()).or(self.turn_took)
    }
}

impl Step {
    /// What it waits for.
    pub fn words(&self) -> &str {
        if self.status.is_empty() { &self.output } else { &self.status }
    }
}

/// A task's name without its role's.
pub fn step_name(task: &str) -> &str {
    task.split_once(" : ").map_or(task, |(_, name)| name)
}

pub fn first_line(text: &str) -> &str {
    text.trim_start().lines().next().unwrap_or_default()
}
