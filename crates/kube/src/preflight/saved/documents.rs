//! A file's documents. As with kubectl, each is read by itself, so a bad one hides no other.

use std::collections::BTreeSet;
use std::sync::Arc;

use refit_value::source::{Diagnostic, Position, Source};
use refit_value::yaml::{Kind, Node};

/// After so many, the file is something else, such as a chart that was not rendered.
const MOST_ERRORS: usize = 20;
/// Left inside a text by joining files that Windows saved.
const BYTE_ORDER_MARK: char = '\u{feff}';

pub enum Unread {
    /// Text that names no kind, such as what helm prints while it pulls a chart.
    Chatter(Position),
    Invalid(Diagnostic),
    /// Nothing from here on is read.
    Rest(Position),
}

struct Part<'a> {
    lines_before: usize,
    lines: &'a [&'a str],
}

pub fn documents(source: &Arc<Source>) -> Vec<Result<Node, Unread>> {
    let lines = source.text().split_inclusive('\n');
    let lines: Vec<_> = lines.map(|line| line.trim_start_matches(BYTE_ORDER_MARK)).collect();
    let whole = Part { lines_before: 0, lines: &lines };
    let (mut documents, mut errors) = (Vec::new(), 0);
    for part in whole.between_markers().iter().flat_map(Part::appended_objects) {
        let start = source.at(part.lines_before + 1, 1);
        if errors == MOST_ERRORS {
            documents.push(Err(Unread::Rest(start)));
            break;
        }
        let text = part.lines.concat();
        let read = |text: &str| Node::untagged_documents(&Source::new(source.path(), text));
        for document in read(&text) {
            documents.push(match document {
                Ok(mut node) => {
                    move_down(&mut node, source, part.lines_before);
                    Ok(node)
                }
                Err(_) if !text.contains("apiVersion") && !text.contains("kind") => {
                    Err(Unread::Chatter(start.clone()))
                }
                Err(error) => {
                    errors += 1;
                    // Read again in its place, because the words of an error name lines too.
                    let in_place = read(&("\n".repeat(part.lines_before) + &text));
                    Err(Unread::Invalid(
                        in_place.into_iter().find_map(Result::err).unwrap_or(error),
                    ))
                }
            });
        }
    }
    documents
}

impl<'a> Part<'a> {
    fn cut_before(&self, mut begins_part: impl FnMut(&'a str) -> bool) -> Vec<Self> {
        let cuts = (self.lines.iter().enumerate()).filter(|(_, line)| begins_part(line));
        let mut edges = vec![0];
        edges.extend(cuts.map(|(index, _)| index).chain([self.lines.len()]));
        let part = |edges: &[usize]| Self {
            lines_before: self.lines_before + edges[0],
            lines: &self.lines[edges[0]..edges[1]],
        };
        edges.windows(2).map(part).collect()
    }

    fn between_markers(&self) -> Vec<Self> {
        let mut follows_directive = false;
        self.cut_before(|line| {
            let is_directive = line.starts_with("%YAML ") || line.starts_with("%TAG ");
            let is_marker = (line.strip_prefix("---"))
                .is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
            if !is_directive && !is_marker {
                return false;
            }
            !std::mem::replace(&mut follows_directive, is_directive)
        })
    }

    /// `>>` and `cat` join objects with no `---`, and YAML would keep only the last of them.
    fn appended_objects(&self) -> Vec<Self> {
        let count = |key| self.lines.iter().filter(|line| top_key(line) == Some(key)).count();
        let is_json = self.lines.iter().any(|line| line.starts_with(['{', '[']));
        let holds_several = !is_json && (count("apiVersion") > 1 || count("kind") > 1);
        let mut seen = BTreeSet::new();
        self.cut_before(|line| {
            let Some(key) = top_key(line).filter(|_| holds_several) else { return false };
            let is_repeated = !seen.insert(key);
            if is_repeated {
                seen = BTreeSet::from([key]);
            }
            is_repeated
        })
    }
}

/// Other keys are left out, since kubectl's `Warning:` may come any number of times.
fn top_key(line: &str) -> Option<&str> {
    let key = line.split_once(':')?.0.trim_end().trim_matches(['"', '\'']);
    ["apiVersion", "kind", "metadata", "items", "spec", "data"].contains(&key).then_some(key)
}

fn move_down(node: &mut Node, source: &Arc<Source>, lines: usize) {
    node.position = source.at(node.position.line + lines, node.position.column);
    match &mut node.kind {
        Kind::Scalar(_) => {}
        Kind::List(items) => items.iter_mut().for_each(|item| move_down(item, source, lines)),
        Kind::Map(entries) => {
            for (key, value) in entries {
                move_down(key, source, lines);
                move_down(value, source, lines);
            }
        }
    }
}
