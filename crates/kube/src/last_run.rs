//! Why the last run left work undone, and the command that goes on, for every jump host to see.
//!
//! Each control plane gets a copy over SSH, because the API server may be what failed, and because
//! only an upgrade has a record. That record has one too, which outlives other playbooks' runs.

use chrono::{DateTime, TimeDelta, Utc};
use refit_event::Sink;
use refit_event::conclusion::{Block, Conclusion};
use refit_host::Attributes;
use refit_module::Invocation;
use serde::{Deserialize, Serialize};

use super::program::in_parallel;
use super::{Machine, lease};

const FOLDER: &str = "/var/lib/refit";
const PATH: &str = "/var/lib/refit/last-run.json";
/// The record must fit a ConfigMap, however many blockers there were.
const MOST_ITEMS: usize = 20;
const LONGEST_TEXT: usize = 2000;
/// How long a run is told of that left no trace in the cluster.
const SHELF_LIFE: TimeDelta = TimeDelta::days(1);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastRun {
    pub by: String,
    pub time: DateTime<Utc>,
    pub next: Invocation,
    /// Absent if the run was killed, did what it was asked to, or is still going.
    pub cause: Option<Conclusion>,
    /// What it left unfinished in the cluster, if anything.
    pub left: Option<Trace>,
    #[serde(default)]
    pub is_restore: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trace {
    /// An upgrade's record.
    Record,
    /// Cordons or notes on Nodes.
    Marks,
}

impl LastRun {
    pub fn new(next: Invocation, sink: &dyn Sink) -> Self {
        let (by, next) = (lease::operator(), next.redacted(sink));
        Self { by, time: Utc::now(), next, cause: None, left: None, is_restore: false }
    }

    /// Whether its command is the one to go on with even while an upgrade is unfinished.
    pub fn outranks_upgrade(&self) -> bool {
        self.is_restore || self.left == Some(Trace::Record)
    }

    pub fn because_of(self, mut cause: Conclusion, sink: &dyn Sink) -> Self {
        cause.sections.truncate(MOST_ITEMS);
        for section in &mut cause.sections {
            section.blocks.truncate(MOST_ITEMS);
            let mut left_out = 0;
            for block in &mut section.blocks {
                left_out += match block {
                    Block::List(items) => items.drain(items.len().min(MOST_ITEMS)..).count(),
                    Block::Table { rows, .. } => rows.drain(rows.len().min(MOST_ITEMS)..).count(),
                    Block::Paragraph(_) | Block::Quote(_) | Block::Command(_) => 0,
                };
            }
            let more = (left_out > 0).then(|| Block::Paragraph(format!("And {left_out} more.")));
            section.blocks.extend(more);
        }
        for text in cause.texts_mut() {
            *text = sink.mask(text).chars().take(LONGEST_TEXT).collect();
        }
        Self { cause: Some(cause), ..self }
    }

    /// Whether its work has been finished or given up since. `is_there` cannot tell while the API
    /// server is down.
    pub fn is_outdated(&self, is_there: impl Fn(Trace) -> Option<bool>) -> bool {
        match self.left {
            Some(trace) => is_there(trace) == Some(false),
            None => Utc::now() - self.time > SHELF_LIFE,
        }
    }

    /// The copies that can be read.
    pub fn load(control_planes: &[&Machine]) -> Vec<Self> {
        let read = |machine: &&Machine| serde_json::from_str(&machine.read(PATH).ok()??).ok();
        in_parallel(control_planes, read).into_iter().flatten().collect()
    }

    /// Tells whether any control plane took it.
    pub fn save(&self, control_planes: &[&Machine]) -> bool {
        let text = format!("{:#}\n", serde_json::json!(self));
        let write = |machine: &&Machine| {
            machine.host.make_directory(FOLDER, Attributes::with_mode(0o755))?;
            machine.host.write(PATH, text.clone(), Attributes::with_mode(0o600))
        };
        in_parallel(control_planes, write).iter().any(Result::is_ok)
    }

    /// A copy that stays behind on a machine that is down is outdated by [`Self::is_outdated`].
    pub fn forget(control_planes: &[&Machine]) {
        in_parallel(control_planes, |machine| drop(machine.host.remove(PATH, false)));
    }
}
