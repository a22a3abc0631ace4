//! A run's conclusion as lines of text.

use std::io;

use anstyle::Style;
use refit_event::conclusion::{Block, Conclusion, ConclusionKind};
use rustix::termios::tcgetwinsize;

use super::page::{Page, tone};
use super::words::{self, harmless};

const PIPE_WIDTH: usize = 80;
/// Longer lines are hard to read, and shorter ones leave no room for a table.
const WIDEST: usize = 120;
const NARROWEST: usize = 40;
const INDENT: &str = "  ";
const GAP: &str = "  ";

/// The conclusion as the console shows it, without colour.
pub fn conclusion_text(conclusion: &Conclusion) -> String {
    page(conclusion).render(false)
}

pub fn page(conclusion: &Conclusion) -> Page {
    let columns = tcgetwinsize(io::stdout()).map(|size| usize::from(size.ws_col));
    let width = columns.ok().filter(|columns| *columns > 0).unwrap_or(PIPE_WIDTH);
    let mut layout = Layout { page: Page::default(), width: width.clamp(NARROWEST, WIDEST) };
    let style = match conclusion.kind {
        ConclusionKind::Plan => tone::PLAIN,
        ConclusionKind::Done => tone::OK,
        ConclusionKind::Stopped => tone::CHANGED,
        ConclusionKind::Failed => tone::FAILED,
    };
    layout.text(style.bold(), &conclusion.headline, "", "");
    for (index, section) in conclusion.sections.iter().enumerate() {
        if index > 0 || section.title.is_some() {
            layout.page.line(tone::PLAIN, "");
        }
        if let Some(title) = &section.title {
            layout.text(tone::HEADING, title, "", "");
        }
        section.blocks.iter().for_each(|block| layout.block(block));
    }
    layout.page
}

struct Layout {
    page: Page,
    width: usize,
}

impl Layout {
    fn block(&mut self, block: &Block) {
        match block {
            Block::Paragraph(text) => self.text(tone::PLAIN, text, INDENT, INDENT),
            Block::List(items) => {
                items.iter().for_each(|item| self.text(tone::PLAIN, item, "  - ", "    "));
            }
            Block::Table { headings, rows } => self.table(headings, rows),
            Block::Quote(text) => self.page.indented(tone::PLAIN, "  | ", text),
            Block::Command(line) => {
                self.page.put(tone::PLAIN, "    ");
                self.page.line(tone::HEADING, line);
            }
        }
    }

    fn text(&mut self, style: Style, text: &str, first: &str, rest: &str) {
        for (index, line) in wrap(text, self.width - rest.len()).iter().enumerate() {
            let indent = if index == 0 { first } else { rest };
            self.page.line(style, format!("{indent}{line}").trim_end());
        }
    }

    fn table(&mut self, headings: &[String], rows: &[Vec<String>]) {
        let all = || std::iter::once(headings).chain(rows.iter().map(Vec::as_slice));
        let widths = column_widths(&all().collect::<Vec<_>>(), self.width - INDENT.len());
        for (index, row) in all().enumerate() {
            let cells: Vec<_> = row.iter().zip(&widths).map(|(it, room)| wrap(it, *room)).collect();
            for number in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let parts = cells.iter().zip(&widths).map(|(lines, &width)| {
                    format!("{:width$}", lines.get(number).map_or("", String::as_str))
                });
                let line = format!("{INDENT}{}", parts.collect::<Vec<_>>().join(GAP));
                self.page
                    .line(if index == 0 { tone::DETAIL } else { tone::PLAIN }, line.trim_end());
            }
        }
    }
}

/// Narrows the widest column until all fit in `room`, but none below its longest word.
fn column_widths(rows: &[&[String]], room: usize) -> Vec<usize> {
    let count = rows.iter().map(|row| row.len()).max().unwrap_or(0);
    let (mut widths, mut least) = (vec![0; count], vec![0; count]);
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        let cell = harmless(cell);
        let longest = |most: usize, part: &str| most.max(part.chars().count());
        widths[column] = cell.lines().fold(widths[column], longest).min(room);
        least[column] = cell.split_whitespace().fold(least[column], longest);
    }
    while widths.iter().sum::<usize>() + GAP.len() * count > room + GAP.len() {
        let narrowable = (0..count).filter(|&column| widths[column] > least[column]);
        let Some(widest) = narrowable.max_by_key(|&column| widths[column]) else { break };
        widths[widest] -= 1;
    }
    widths
}

/// A name or a path stays in one piece, so that it can be copied and searched for.
fn wrap(text: &str, width: usize) -> Vec<String> {
    words::wrap(&harmless(text.trim_end()).replace('\t', " "), width.max(1))
}
