//! The board on a terminal, within its width and height.

use std::time::Duration;

use anstyle::Style;
use refit_event::board::Turn;

use super::state::{Board, Row};
use crate::console::page::{Page, tone};
use crate::console::words::{elapsed, fit, wrap};

/// Among more hosts than fit, this many busy or failed ones are shown.
const MOST_PICKED: usize = 12;
/// How many lines below its row a host's words may take.
const WORD_LINES: usize = 2;
const CLOCK: usize = 6;
/// The pause between two steps is no news.
const LINGER: Duration = Duration::from_secs(1);

/// A smaller terminal gets what a pipe gets.
pub fn fits((columns, rows): (usize, usize)) -> bool {
    columns >= 30 && rows >= 5
}

pub fn board(board: &Board, columns: usize, rows: usize) -> Page {
    let mut page = Page::default();
    // The cursor needs the last row. The first stays the log's, because tmux copies a screen that
    // is erased from its top into the scrollback.
    let (is_tall, height) = (rows >= 12, (rows - 4).max(rows.min(8) - 2));
    let room = height - if is_tall { 3 } else { 1 };
    let picked = pick(board, room);
    let rest = rest(board, &picked);
    let shown: Vec<_> = picked.iter().filter_map(|index| board.rows.get_index(*index)).collect();
    let table = Table::of(&shown, columns);

    if is_tall {
        page.line(tone::PLAIN, "");
    }
    heading(&mut page, board, columns);
    if is_tall {
        page.line(tone::DETAIL, &format!("{}STEP", table.start("NODE", "VERSION", "TIME")));
    }
    let mut spare = room - shown.len() - usize::from(rest.is_some());
    for (host, row) in shown {
        spare -= table.row(&mut page, host, row, spare.min(WORD_LINES));
    }
    if let Some(rest) = rest {
        page.line(tone::DETAIL, &fit(&rest, columns));
    }
    page
}

/// What the width has no room for is dropped from the left, so the time left stays longest.
fn heading(page: &mut Page, board: &Board, columns: usize) {
    let title = board.title.as_ref().unwrap_or(&board.play);
    let turns = || board.rows.values().filter_map(|row| row.turn);
    let (done, all) = (turns().filter(|turn| *turn == Turn::Done).count(), turns().count());
    let facts = [
        board.began.map(|began| format!("{} so far", elapsed(began.elapsed()))),
        (all > 1).then(|| format!("{done} of {all} done")),
        board.time_left(),
    ];
    let mut facts: Vec<_> = facts.into_iter().flatten().collect();
    while facts.len() > 1 && title.chars().count() + 2 + facts.join(", ").len() > columns {
        facts.remove(0);
    }
    let facts = fit(&facts.join(", "), columns * 2 / 3);
    let room = columns - facts.chars().count() - 1;
    page.put(tone::HEADING, &format!("{:room$}", fit(title, room)));
    page.line(tone::PLAIN, &format!(" {facts}"));
}

/// The rows to show, in their order: all, or else the troubled and those that are busy longest.
fn pick(board: &Board, room: usize) -> Vec<usize> {
    if board.rows.len() <= room {
        return (0..board.rows.len()).collect();
    }
    let ranked = board.rows.values().enumerate().map(|(index, row)| {
        let began = row.running().map(|step| step.began);
        (Standing::of(row), began.is_none(), began, index)
    });
    let mut ranked: Vec<_> =
        ranked.filter(|(standing, ..)| *standing <= Standing::InBatch).collect();
    let most = MOST_PICKED.min(room - 1);
    if ranked.len() > most {
        ranked.retain(|(standing, ..)| *standing != Standing::InBatch);
    }
    ranked.sort_unstable();
    let mut picked: Vec<_> = ranked.into_iter().take(most).map(|(.., index)| index).collect();
    picked.sort_unstable();
    picked
}

/// Such as `and 988 more: 8 busy, 300 done, 680 queued`.
fn rest(board: &Board, picked: &[usize]) -> Option<String> {
    let mut counts = [0; Standing::WORDS.len()];
    for (_, row) in board.rows.values().enumerate().filter(|(index, _)| !picked.contains(index)) {
        counts[Standing::of(row) as usize] += 1;
    }
    let counts = counts.into_iter().zip(Standing::WORDS).filter(|(count, _)| *count > 0);
    let counts: Vec<_> = counts.map(|(count, word)| format!("{count} {word}")).collect();
    let (left, counts) = (board.rows.len() - picked.len(), counts.join(", "));
    (left > 0)
        .then(|| if picked.is_empty() { counts } else { format!("and {left} more: {counts}") })
}

/// The most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Failed,
    Lost,
    Busy,
    /// It is its turn, but it has no step to do just now.
    InBatch,
    Done,
    Queued,
    Idle,
}

impl Standing {
    const WORDS: [&str; 7] =
        ["failed", "not answering", "busy", "in the batch", "done", "queued", "idle"];

    fn of(row: &Row) -> Self {
        match row.turn {
            _ if row.failure.is_some() => Self::Failed,
            _ if row.lost.is_some() => Self::Lost,
            _ if row.running().is_some() => Self::Busy,
            Some(Turn::Begun) => Self::InBatch,
            Some(Turn::Done) => Self::Done,
            Some(Turn::Queued) => Self::Queued,
            None => Self::Idle,
        }
    }
}

/// The widths of the columns.
struct Table {
    host: usize,
    /// Zero if no version is known, or the terminal is too narrow.
    version: usize,
    columns: usize,
}

impl Table {
    fn of(rows: &[(&String, &Row)], columns: usize) -> Self {
        let hosts = rows.iter().map(|(host, _)| host.chars().count());
        let versions = rows.iter().map(|(_, row)| row.version.chars().count());
        let version = versions.max().filter(|widest| *widest > 0 && columns >= 50);
        Self {
            host: hosts.max().unwrap_or(0).clamp("NODE".len(), columns / 3),
            version: version.map_or(0, |widest| widest.clamp("VERSION".len(), 12)),
            columns,
        }
    }

    fn start(&self, host: &str, version: &str, clock: &str) -> String {
        let version = match self.version {
            0 => String::new(),
            width => format!("  {:width$}", fit(version, width)),
        };
        format!(
            "{:width$}{version} {clock:>CLOCK$}  ",
            both_ends(host, self.host),
            width = self.host
        )
    }

    /// Words that do not fit beside the step get up to `spare` lines below. Gives how many they took.
    fn row(&self, page: &mut Page, host: &str, row: &Row, spare: usize) -> usize {
        let start = self.start(host, &row.version, &row.elapsed().map(elapsed).unwrap_or_default());
        let room = self.columns.saturating_sub(start.chars().count());
        let (style, step, words) = describe(row);
        let words = fit(&words, self.columns * (WORD_LINES + 1));
        page.put(tone::PLAIN, &start);
        if words.is_empty() {
            page.line(style, &fit(&step, room));
            return 0;
        }
        let beside = room.saturating_sub(words.chars().count() + 2);
        if spare == 0 || step.chars().count() <= beside {
            let step = fit(&step, beside.max(room / 2));
            page.put(style, &step);
            page.line(tone::PLAIN, &fit(&format!(": {words}"), room - step.chars().count()));
            return 0;
        }
        page.line(style, &fit(&step, room));
        let width = self.columns - 2;
        let mut lines = wrap(&words, width);
        if lines.len() > spare {
            let last = lines.split_off(spare - 1).join(" ");
            lines.push(last);
        }
        lines.iter().for_each(|line| page.line(tone::PLAIN, &format!("  {}", fit(line, width))));
        lines.len()
    }
}

/// The row's step, and what it waits for.
fn describe(row: &Row) -> (Style, String, String) {
    if let Some(failure) = &row.failure {
        return (tone::FAILED, format!("FAILED {}", failure.step), failure.cause.clone());
    }
    if let Some((since, reason)) = &row.lost {
        let words = match row.running() {
            Some(step) => format!("{reason}, in the step \"{}\"", step.name),
            None => format!("{reason}; no step needs it now"),
        };
        return (
            tone::UNREACHABLE,
            format!("CONNECTION LOST {} ago", elapsed(since.elapsed())),
            words,
        );
    }
    if let Some(step) = row.running() {
        // In its turn, the row's clock is that of the whole turn.
        let took =
            Some(step.began.elapsed()).filter(|it| row.turn == Some(Turn::Begun) && *it > LINGER);
        let took = took.map(|took| format!(" ({})", elapsed(took))).unwrap_or_default();
        return (tone::CHANGED, format!("{}{took}", step.name), step.words().to_owned());
    }
    let recent =
        row.step.as_ref().filter(|step| step.ended.is_some_and(|it| it.elapsed() < LINGER));
    let (style, step) = match (row.turn, recent) {
        (Some(Turn::Done), _) => (tone::OK, "done"),
        (Some(Turn::Queued), _) => (tone::DETAIL, "queued"),
        (_, Some(step)) => (tone::CHANGED, step.name.as_str()),
        (Some(Turn::Begun), None) => (tone::DETAIL, "waiting for the rest of its batch"),
        (None, None) => (tone::DETAIL, "idle"),
    };
    (style, step.to_owned(), String::new())
}

/// Long names of hosts differ at the start or at the end, so the middle goes.
fn both_ends(name: &str, width: usize) -> String {
    let letters: Vec<_> = fit(name, usize::MAX).chars().collect();
    if letters.len() <= width {
        return letters.iter().collect();
    }
    let (start, end) = (&letters[..width / 2], &letters[letters.len() - (width - 1) / 2..]);
    start.iter().chain(&['…']).chain(end).collect()
}
