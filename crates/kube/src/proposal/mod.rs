//! The plan that `--check` ends with, for an operator to read and sign.
//!
//! Each file writes the sections of one subject from plain facts. A playbook's own module chooses
//! the subjects that it has, and puts them in order. Where a subject matters to whoever signs, it
//! also gives one line, its `gist`, for the top of the plan.

pub mod api;
pub mod backup;
pub mod duration;
pub mod findings;
pub mod order;
pub mod pods;
pub mod versions;

use refit_event::conclusion::Block;

/// A longer list of hosts is cut.
pub const MOST_NAMED: usize = 12;

/// `1 worker`, `2 workers`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `w1, w2, w3 ... w900 (900 nodes)`.
pub fn abridged<S: AsRef<str>>(hosts: impl IntoIterator<Item = S>) -> String {
    let hosts: Vec<_> = hosts.into_iter().collect();
    let names: Vec<&str> = hosts.iter().map(AsRef::as_ref).collect();
    match names[..] {
        [first, second, third, .., last] if names.len() > MOST_NAMED => {
            format!("{first}, {second}, {third} ... {last} ({} nodes)", names.len())
        }
        _ => names.join(", "),
    }
}

pub fn paragraph(text: impl Into<String>) -> Block {
    Block::Paragraph(text.into())
}

fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Block {
    Block::Table {
        headings: headings.map(str::to_owned).into(),
        rows: rows.into_iter().map(Vec::from).collect(),
    }
}
