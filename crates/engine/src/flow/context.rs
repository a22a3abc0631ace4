//! What the flow keeps from one play to the next.

use std::sync::Arc;

use refit_config::schedule::Timetable;

use super::board::Board;
use super::outline::TaskOutlines;
use super::selection::TaskSelector;
use super::stats::RunStats;
use crate::resume::Journal;
use crate::run::Run;

pub struct FlowContext {
    pub run: Arc<Run>,
    pub journal: Arc<Journal>,
    pub selector: TaskSelector,
    pub stats: RunStats,
    pub board: Board,
    pub outlines: TaskOutlines,
    /// Modules share it, and may stop the run through it too.
    pub timetable: Arc<Timetable>,
}

impl FlowContext {
    pub fn new(run: &Arc<Run>, journal: Journal) -> Self {
        Self {
            run: Arc::clone(run),
            journal: Arc::new(journal),
            selector: TaskSelector::new(&run.settings),
            stats: RunStats::default(),
            board: Board::default(),
            outlines: TaskOutlines::default(),
            timetable: run.module_state(),
        }
    }

    /// Stops the run if `--window` or `--deadline` does not allow a batch to start now.
    pub fn check_timetable(&self) {
        self.timetable.check(self.run.settings.window.as_ref(), self.run.settings.deadline);
    }
}
