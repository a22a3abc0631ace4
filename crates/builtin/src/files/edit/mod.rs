//! Modules that edit a text file where it is.

mod blockinfile;
mod ini;
mod ini_file;
mod lineinfile;
mod replace;

use refit_module::{Choice, Failure, Params};
use refit_template::regex::{Flags, Pattern, compile};

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Absent,
    Present,
}

/// Where new lines go.
#[derive(Params)]
struct Placement {
    /// Insert after the last line that matches this, or at `EOF`. With no match, at the end.
    insertafter: Option<String>,
    /// Insert before the last line that matches this, or at `BOF`. With no match, at the end.
    insertbefore: Option<String>,
}

enum Anchor {
    Start,
    End,
    After(Pattern),
    Before(Pattern),
}

impl Placement {
    /// Whether the pattern starts with the flag `(?m)`.
    fn is_multiline(&self) -> bool {
        let pattern = self.insertafter.as_ref().or(self.insertbefore.as_ref());
        let flags = pattern.and_then(|pattern| pattern.strip_prefix("(?")?.split_once(')'));
        flags
            .is_some_and(|(flags, _)| flags.contains('m') && flags.chars().all(char::is_alphabetic))
    }

    fn anchor(&self) -> Result<Anchor, Failure> {
        Ok(match (self.insertafter.as_deref(), self.insertbefore.as_deref()) {
            (Some(_), Some(_)) => {
                return Err(Failure::new(
                    "parameters are mutually exclusive: insertbefore|insertafter",
                ));
            }
            (Some("BOF"), _) | (_, Some("BOF")) => Anchor::Start,
            (None | Some("EOF" | ""), None) => Anchor::End,
            (Some(pattern), _) => Anchor::After(compile(pattern, Flags::NONE)?),
            (_, Some(pattern)) => Anchor::Before(compile(pattern, Flags::NONE)?),
        })
    }
}

impl Anchor {
    /// The index that the first new line gets.
    fn index(&self, lines: &[String], first_match: bool) -> Result<usize, Failure> {
        let (pattern, offset) = match self {
            Self::Start => return Ok(0),
            Self::End => return Ok(lines.len()),
            Self::After(pattern) => (pattern, 1),
            Self::Before(pattern) => (pattern, 0),
        };
        let found = find_line(lines, first_match, |line| Ok(pattern.is_match(line)?))?;
        Ok(found.map_or(lines.len(), |at| at + offset))
    }
}

/// The last line that passes the test, or the first.
fn find_line(
    lines: &[String],
    first: bool,
    test: impl Fn(&str) -> Result<bool, Failure>,
) -> Result<Option<usize>, Failure> {
    let mut order = lines.iter().enumerate();
    while let Some((at, line)) = if first { order.next() } else { order.next_back() } {
        if test(line)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

/// Inserts whole lines, ending the one before them if need be.
fn insert(lines: &mut Vec<String>, at: usize, new: Vec<String>) {
    if let Some(previous) = at.checked_sub(1).and_then(|previous| lines.get_mut(previous)) {
        super::shared::end_line(previous);
    }
    lines.splice(at..at, new);
}
