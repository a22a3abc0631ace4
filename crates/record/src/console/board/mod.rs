//! The view of a long procedure, such as an upgrade.
//!
//! `state` keeps a row for each host, and `draw` shows those on a terminal. `log` has the few lines
//! that scroll by. A pipe has no rows to look at, so `waits` tells it what a long task waits for.

mod draw;
mod log;
mod state;
mod waits;

use chrono::Utc;
pub use draw::fits;
use log::Log;
use state::Board;
use waits::Waits;

use super::live;
use super::page::{Page, tone};
use super::words::wrap;
use crate::event::{Busy, RecordedEvent};
use crate::options::Options;

/// As wide as the time in front of a line.
const INDENT: &str = "         ";

pub struct BoardView {
    playbook: String,
    board: Board,
    log: Log,
    waits: Waits,
    is_verbose: bool,
    is_over: bool,
}

impl BoardView {
    pub fn new(playbook: &str, options: &Options, is_check: bool) -> Self {
        Self {
            playbook: playbook.to_owned(),
            board: Board::default(),
            log: Log::new(options, is_check),
            waits: Waits::default(),
            is_verbose: options.verbosity > 0,
            is_over: false,
        }
    }

    pub fn is_of(&self, playbook: &str) -> bool {
        self.playbook == playbook
    }

    /// Gives false for an event that should look as it does in any other play.
    pub fn add(&mut self, page: &mut Page, event: &RecordedEvent, folder: &str) -> bool {
        match event {
            RecordedEvent::TaskStarted { .. } => self.waits = Waits::default(),
            RecordedEvent::Recap { .. } | RecordedEvent::RunFinished { .. } => self.is_over = true,
            _ => {}
        }
        let news = self.board.follow(event);
        let is_shown = !self.is_verbose && self.log.add(page, event, &self.board, folder);
        news.iter().for_each(|news| self.log.tell(page, news, &self.board));
        is_shown
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// The user's own tasks have no words for what they wait for, so their output stands in.
    pub fn note_output(&mut self, busy: &[Busy]) {
        self.board.note_output(busy);
    }

    pub fn draw(&self, columns: usize, rows: usize) -> Option<Page> {
        (!self.is_over).then(|| draw::board(&self.board, columns, rows))
    }

    /// What a pipe should be told by now, which is mostly nothing.
    pub fn report(&mut self) -> Page {
        let mut page = Page::default();
        let lines = self.waits.due(&self.board);
        lines.iter().for_each(|line| self.log.say(&mut page, tone::PLAIN, line));
        page
    }
}

/// A line with the time in front. Only a terminal gets it wrapped, so that a log can be searched.
fn timed(page: &mut Page, style: anstyle::Style, text: &str) {
    page.put(tone::DETAIL, &format!("{} ", Utc::now().format("%T")));
    let columns = live::terminal().filter(|size| fits(*size)).map(|(columns, _)| columns);
    let lines = text.lines().flat_map(|line| match columns {
        Some(columns) => wrap(line, columns - INDENT.len()),
        None => vec![line.to_owned()],
    });
    page.line(style, &lines.collect::<Vec<_>>().join(&format!("\n{INDENT}")));
}
