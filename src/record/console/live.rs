//! On a terminal, the busy hosts are drawn below the lines that scroll.

use std::collections::HashSet;
use std::io;

use rustix::process::getpgrp;
use rustix::termios::{tcgetpgrp, tcgetwinsize};

use super::page::{Page, tone};
use super::text::clock;
use crate::record::entry::{Busy, Entry};

/// The cursor rests at the view's start, so this erases it, whatever was typed meanwhile.
pub const ERASE: &str = "\r\x1b[J";
/// Wide characters make a line's width a guess, so the terminal is told to cut lines, not wrap them.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";
const MOST_HOSTS: usize = 12;

#[derive(Default)]
pub struct Progress {
    play: String,
    hosts: usize,
    tasks: usize,
    /// Drawing would wipe out a question to the user.
    pub may_prompt: bool,
    /// The hosts that are past logging in, when ssh may ask about a host key or a passphrase.
    reached: HashSet<String>,
}

impl Progress {
    pub fn follow(&mut self, entry: &Entry) {
        match entry {
            Entry::PlayStarted { play, hosts, .. } => {
                (self.play, self.hosts, self.tasks) = (play.clone(), hosts.len(), 0);
            }
            Entry::TaskStarted { module, .. } => {
                self.tasks += 1;
                self.may_prompt = module.rsplit('.').next() == Some("pause");
            }
            Entry::Command { at, .. } | Entry::Progress { at, .. } => {
                self.reached.insert(at.host.clone());
            }
            _ => {}
        }
    }

    pub fn may_draw(&self, busy: &[Busy]) -> bool {
        !self.may_prompt && busy.iter().all(|step| self.reached.contains(&step.host))
    }
}

/// Columns and rows, if standard output is a terminal that this run has to itself.
pub fn screen() -> Option<(usize, usize)> {
    let is_foreground = tcgetpgrp(io::stdout()).ok()? == getpgrp();
    let is_capable = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
    let size = tcgetwinsize(io::stdout()).ok().filter(|_| is_foreground && is_capable)?;
    Some((size.ws_col.into(), size.ws_row.into()))
        .filter(|(columns, rows)| *columns >= 40 && *rows >= 10)
}

/// `busy` is oldest first, so the hosts that hold the play up are the ones in view.
pub fn draw(
    progress: &Progress,
    busy: &[Busy],
    (columns, rows): (usize, usize),
    coloured: bool,
) -> String {
    let shown = &busy[..busy.len().min(MOST_HOSTS).min(rows / 2 - 2)];
    let widest = |text: fn(&Busy) -> String, limit: usize| {
        shown.iter().map(|step| text(step).chars().count()).max().unwrap_or(0).min(limit)
    };
    let host_width = widest(|step| step.host.clone(), columns / 4);
    let task_width = widest(|step| step.task.clone(), columns / 3);
    let clock_width = widest(clock, columns);

    let Progress { play, hosts, tasks, .. } = progress;
    let mut page = Page::default();
    let hidden = busy.len() - shown.len();
    let more = if hidden == 0 { String::new() } else { format!(" ({hidden} not shown)") };
    page.line(tone::PLAIN, "");
    page.line(
        tone::SKIPPED,
        &fit(
            &format!("{} of {hosts} hosts busy{more}, task {tasks} of play {play}", busy.len()),
            columns,
        ),
    );
    for step in shown {
        let (host, task) = (fit(&step.host, host_width), fit(&step.task, task_width));
        let start =
            format!("{host:host_width$}  {task:task_width$}  {:>clock_width$}  ", clock(step));
        page.put(tone::PLAIN, &start);
        page.line(tone::DETAIL, &fit(&step.latest, columns.saturating_sub(start.chars().count())));
    }
    format!("{NO_WRAP}{}{WRAP}\x1b[{}A", page.render(coloured), shown.len() + 2)
}

fn fit(text: &str, width: usize) -> String {
    let line = super::words::harmless(text).replace(['\n', '\t'], " ");
    if line.chars().count() <= width {
        return line;
    }
    line.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}
