//! What an operator reads when a run is over: its plan, or why it stopped and what to do next.
//!
//! A module writes it once, and the console, the summary and the report each lay it out.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conclusion {
    pub kind: ConclusionKind,
    /// One line that can stand alone, as in a notification.
    pub headline: String,
    /// In the order of their importance. The first usually has no title.
    pub sections: Vec<Section>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConclusionKind {
    /// What a real run would do, and what would refuse it.
    Plan,
    /// The work is done.
    Done,
    /// Work is left, but nothing went wrong: a gate, a window or a signal ended the run.
    Stopped,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    pub title: Option<String>,
    pub blocks: Vec<Block>,
}

/// No block holds markup. Whoever lays it out escapes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Paragraph(String),
    List(Vec<String>),
    Table {
        headings: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    /// Another program's own words, line for line.
    Quote(String),
    /// A line to paste into a shell. It is never wrapped or cut.
    Command(String),
}

impl Conclusion {
    /// Every text in it, for masking.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        let mut texts = vec![&mut self.headline];
        for Section { title, blocks } in &mut self.sections {
            texts.extend(title);
            for block in blocks {
                match block {
                    Block::Paragraph(text) | Block::Quote(text) | Block::Command(text) => {
                        texts.push(text);
                    }
                    Block::List(items) => texts.extend(items),
                    Block::Table { headings, rows } => {
                        texts.extend(headings.iter_mut().chain(rows.iter_mut().flatten()));
                    }
                }
            }
        }
        texts
    }
}

impl Section {
    pub fn new(title: impl Into<String>, blocks: Vec<Block>) -> Self {
        Self { title: Some(title.into()), blocks }
    }

    pub fn untitled(blocks: Vec<Block>) -> Self {
        Self { title: None, blocks }
    }
}
