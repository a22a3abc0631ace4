//! Tells a pipe what a long task waits for: soon at first, and ever more rarely as it drags on.

use std::time::{Duration, Instant};

use super::state::{Board, Row, Step};
use crate::console::words::{elapsed, fit};

const FIRST: Duration = Duration::from_secs(5);
/// The least and the most time between two reports, if the words have changed.
const WITH_NEWS: (Duration, Duration) = (Duration::from_secs(10), Duration::from_mins(1));
/// The same if they have not. CI takes a job that is silent for long to be hung.
const WITHOUT_NEWS: (Duration, Duration) = (Duration::from_secs(30), Duration::from_mins(4));
const MOST_HOSTS: usize = 3;
const LONGEST_WORDS: usize = 300;

/// For one task.
#[derive(Default)]
pub struct Waits {
    /// When it was last reported, and in which words.
    last: Option<(Instant, Vec<String>)>,
}

impl Waits {
    pub fn due(&mut self, board: &Board) -> Vec<String> {
        let age = board.task_began.map(|began| began.elapsed()).unwrap_or_default();
        if age < FIRST || self.last.as_ref().is_some_and(|(when, _)| when.elapsed() < WITH_NEWS.0) {
            return Vec::new();
        }
        let running = board.rows.iter().filter_map(|(host, row)| Some((host, row, row.running()?)));
        let mut running: Vec<_> = running.collect();
        running.sort_by_key(|(_, row, step)| (row.lost.is_none(), step.began));
        let shown = &running[..running.len().min(MOST_HOSTS)];
        let words: Vec<_> = shown.iter().map(|(_, row, step)| words_of(row, step)).collect();
        let is_due = self.last.as_ref().is_none_or(|(when, said)| {
            let (share, (least, most)) =
                if *said == words { (age / 2, WITHOUT_NEWS) } else { (age / 4, WITH_NEWS) };
            when.elapsed() >= share.clamp(least, most)
        });
        if !is_due || shown.is_empty() {
            return Vec::new();
        }

        let line = |((host, _, step), words): (&(&String, &Row, &Step), &String)| {
            let colon = if words.is_empty() { "" } else { ": " };
            format!(
                "[{host}] {}, {} so far{colon}{words}",
                step.name,
                elapsed(step.began.elapsed())
            )
        };
        let mut lines: Vec<_> = shown.iter().zip(&words).map(line).collect();
        let others = running.len() - shown.len();
        lines.extend((others > 0).then(|| format!("and {others} more")));
        self.last = Some((Instant::now(), words));
        lines
    }
}

fn words_of(row: &Row, step: &Step) -> String {
    match &row.lost {
        Some(_) => "the connection is still lost".to_owned(),
        None => fit(step.words(), LONGEST_WORDS),
    }
}
