//! On a terminal, the current task and the busy hosts are drawn below the lines that scroll.

use std::{env, io};

use rustix::process::getpgrp;
use rustix::termios::{tcgetpgrp, tcgetwinsize};

use super::page::{Page, tone};
use super::progress::{Progress, TaskProgress};
use super::text::clock;
use super::words::fit;
use crate::event::Busy;

/// Wide characters make a line's width a guess, so the terminal is told to cut lines, not wrap them.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";
const MOST_HOSTS: usize = 12;
const BAR: usize = 20;
/// Quicker tasks would only make the view flicker.
const SHOWN_AFTER_MS: u64 = 500;

/// Columns and rows, if standard output is a terminal that this run has to itself.
pub fn terminal() -> Option<(usize, usize)> {
    let is_foreground = tcgetpgrp(io::stdout()).ok()? == getpgrp();
    let is_capable = env::var_os("TERM").is_some_and(|name| name != "dumb");
    // Some runners lend a terminal, but keep a log.
    let is_watched =
        env::var_os("CI").is_none_or(|it| it.is_empty() || it == "false") && !is_under_runner();
    let size =
        tcgetwinsize(io::stdout()).ok().filter(|_| is_foreground && is_capable && is_watched)?;
    Some((size.ws_col.into(), size.ws_row.into()))
}

/// ansible-runner reads its events from standard output.
pub fn is_under_runner() -> bool {
    env::var_os("AWX_ISOLATED_DATA_DIR").is_some()
}

/// The terminal, if it has room for the view of an ordinary play.
pub fn screen() -> Option<(usize, usize)> {
    terminal().filter(|(columns, rows)| *columns >= 40 && *rows >= 10)
}

/// Draws a view, and leaves the cursor at its start.
pub fn in_place(view: &Page, coloured: bool) -> String {
    let text = view.render(coloured);
    format!("{NO_WRAP}{text}{WRAP}\x1b[{}A", text.matches('\n').count())
}

/// `busy` is oldest first, so the hosts that hold the play up are the ones in view.
pub fn draw(progress: &Progress, busy: &[Busy]) -> Option<Page> {
    let (columns, rows) = screen()?;
    let task = progress.current().filter(|task| task.elapsed_ms() >= SHOWN_AFTER_MS)?;
    let play = &progress.play;
    let mut page = Page::default();
    page.line(tone::PLAIN, "");
    page.line(
        tone::HEADING,
        &fit(&format!("Task {} of play {play}: {}", task.number, task.name), columns),
    );

    // A task with one host has no progress to measure until it is over.
    if task.total > 1 {
        bar(&mut page, task, busy.len());
    }
    let shown = &busy[..busy.len().min(MOST_HOSTS).min(rows / 2 - 4)];
    list(&mut page, shown, &task.name, columns);
    if busy.len() > shown.len() {
        page.line(tone::DETAIL, &format!("and {} more", busy.len() - shown.len()));
    }
    Some(page)
}

fn bar(page: &mut Page, task: &TaskProgress, busy: usize) {
    let hosts = task.total;
    let filled = (task.done() * BAR / hosts).min(BAR);
    page.put(tone::OK, &"━".repeat(filled));
    page.put(tone::DETAIL, &"─".repeat(BAR - filled));
    page.put(tone::PLAIN, &format!("  {} of {hosts} done, {busy} busy", task.done()));
    if task.lost() > 0 {
        page.put(tone::FAILED, &format!(", {} failed", task.lost()));
    }
    page.line(tone::PLAIN, "");
}

/// Where all are at the task in the heading, its column goes to their output.
fn list(page: &mut Page, steps: &[Busy], current: &str, columns: usize) {
    let widest = |text: fn(&Busy) -> String, limit: usize| {
        steps.iter().map(|step| text(step).chars().count()).max().unwrap_or(0).min(limit)
    };
    let host_width = widest(|step| step.host.clone(), columns / 3);
    let task_width = widest(|step| step.task.clone(), columns / 4);
    let clock_width = widest(clock, columns);
    let is_in_step = steps.iter().all(|step| step.task == current);
    for step in steps {
        let (host, task) = (fit(&step.host, host_width), fit(&step.task, task_width));
        let task = if is_in_step { String::new() } else { format!("{task:task_width$}  ") };
        let start = format!("{host:host_width$}  {task}{:>clock_width$}  ", clock(step));
        page.put(tone::PLAIN, &start);
        page.line(tone::DETAIL, &fit(&step.latest, columns.saturating_sub(start.chars().count())));
    }
}
