//! A growing set of byte strings to search for.

use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, BuildError};

/// Longer patterns are searched for in pieces. That bounds what a stream holds back, and catches
/// most of a long secret that was cut short.
const LONGEST_PATTERN: usize = 128;
/// How much of the text around a place decides whether a secret is there.
pub const REACH: usize = LONGEST_PATTERN + 4;
/// An automaton takes many times the memory of its patterns, so it holds only their starts.
const HEAD: usize = 16;
/// How much larger each tier is than the next.
const TIER_RATIO: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A spelling of a secret, masked wherever it stands.
    Whole,
    /// Masked only where it is not part of another word or of a path.
    Word,
    /// A few characters of a secret. A stream does not wait for one.
    Fragment,
}

type Pattern = (Vec<u8>, Kind);

/// An automaton cannot grow, and rebuilding one for each new secret would be quadratic. So there
/// are a few, of falling size, and a new one swallows those that are not much larger.
#[derive(Clone, Default)]
pub struct Patterns {
    tiers: Vec<Arc<Tier>>,
}

struct Tier {
    sorted: Vec<Pattern>,
    /// For each head of the automaton, the patterns that begin with it.
    groups: Vec<Range<usize>>,
    automaton: AhoCorasick,
}

impl Patterns {
    pub fn add(
        &mut self,
        patterns: impl IntoIterator<Item = (String, Kind)>,
    ) -> Result<(), BuildError> {
        let mut sorted = Vec::new();
        for (pattern, kind) in patterns {
            sorted.extend(pieces(pattern.as_bytes()).map(|piece| (piece.to_vec(), kind)));
        }
        let mut kept = self.tiers.as_slice();
        while let [rest @ .., last] = kept
            && last.sorted.len() <= sorted.len() * TIER_RATIO
        {
            sorted.extend_from_slice(&last.sorted);
            kept = rest;
        }
        let tier = Tier::new(sorted)?;
        self.tiers.truncate(kept.len());
        self.tiers.push(Arc::new(tier));
        Ok(())
    }

    /// The stretches that matches cover, in order. Those that overlap or touch are joined.
    pub fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        // The plain search is faster, and nearly always finds nothing.
        for tier in self.tiers.iter().filter(|tier| tier.automaton.is_match(bytes)) {
            for head in tier.automaton.find_overlapping_iter(bytes) {
                let group = &tier.sorted[tier.groups[head.pattern().as_usize()].clone()];
                found.extend(group.iter().filter_map(|(pattern, kind)| {
                    let range = head.start()..head.start() + pattern.len();
                    let is_there = bytes[range.start..].starts_with(pattern)
                        && (*kind != Kind::Word || is_whole_word(bytes, &range));
                    is_there.then_some(range)
                }));
            }
        }
        joined(found)
    }

    /// Where the longest ending of `bytes` begins that more bytes could turn into a match, or out of one.
    pub fn undecided_from(&self, bytes: &[u8]) -> usize {
        (bytes.len().saturating_sub(LONGEST_PATTERN)..bytes.len())
            .find(|&at| self.tiers.iter().any(|tier| tier.is_undecided(bytes, at)))
            .unwrap_or(bytes.len())
    }
}

impl Tier {
    fn new(mut sorted: Vec<Pattern>) -> Result<Self, BuildError> {
        fn head((pattern, _): &Pattern) -> &[u8] {
            &pattern[..pattern.len().min(HEAD)]
        }
        sorted.sort();
        sorted.dedup();
        let mut end = 0;
        let groups: Vec<_> = (sorted.chunk_by(|a, b| head(a) == head(b)))
            .map(|group| {
                end += group.len();
                end - group.len()..end
            })
            .collect();
        let automaton = AhoCorasick::new(groups.iter().map(|group| head(&sorted[group.start])))?;
        Ok(Self { sorted, groups, automaton })
    }

    fn is_undecided(&self, bytes: &[u8], at: usize) -> bool {
        let ending = &bytes[at..];
        // Whether a word goes on after a dot shows only with the byte after that.
        let before_mark = ending.strip_suffix(b".").or(ending.strip_suffix(b"-"));
        self.beginning_with(ending).any(|(pattern, kind)| match kind {
            Kind::Whole => pattern.len() > ending.len(),
            Kind::Word => starts_word(bytes, at),
            Kind::Fragment => false,
        }) || before_mark.is_some_and(|word| {
            let mut same = self.beginning_with(word).take_while(|(pattern, _)| pattern == word);
            same.any(|(_, kind)| *kind == Kind::Word)
        })
    }

    fn beginning_with<'a>(&'a self, start: &'a [u8]) -> impl Iterator<Item = &'a Pattern> {
        let first = self.sorted.partition_point(|(pattern, _)| pattern.as_slice() < start);
        self.sorted[first..].iter().take_while(move |(pattern, _)| pattern.starts_with(start))
    }
}

pub fn joined(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        if joins {
            kept.end = kept.end.max(next.end);
        }
        joins
    });
    ranges
}

/// `admin` is none in `administrator`, `admin.conf`, `/home/admin`, `--admin` or `admin=1`.
fn is_whole_word(bytes: &[u8], word: &Range<usize>) -> bool {
    let goes_on = match &bytes[word.end..] {
        [b'.' | b'-', next, ..] => next.is_ascii_alphanumeric(),
        [next, ..] => next.is_ascii_alphanumeric() || b"_/=".contains(next),
        [] => false,
    };
    !goes_on && (starts_word(bytes, word.start) || bytes[word.end..].starts_with(b"@"))
}

fn starts_word(bytes: &[u8], at: usize) -> bool {
    match &bytes[..at] {
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b' ', b'-', b'p'] => true,
        [.., before, b'.'] => !before.is_ascii_alphanumeric(),
        [.., before, b'-'] => !before.is_ascii_alphanumeric() && *before != b'-',
        [.., before] => !before.is_ascii_alphanumeric() && !b"_/".contains(before),
    }
}

/// The last piece overlaps the one before, so that none is short enough to match by chance.
fn pieces(pattern: &[u8]) -> impl Iterator<Item = &[u8]> {
    let last = pattern.len().saturating_sub(LONGEST_PATTERN);
    let whole = (0..last).step_by(LONGEST_PATTERN).map(|at| &pattern[at..at + LONGEST_PATTERN]);
    whole.chain([&pattern[last..]])
}
