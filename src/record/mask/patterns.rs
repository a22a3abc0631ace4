//! A growing set of byte strings to search for.

use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, BuildError};

/// Longer patterns are searched for in pieces. That bounds what a stream holds back, and catches
/// most of a long secret that was cut short.
pub const LONGEST_PATTERN: usize = 128;
/// How much larger each tier is than the next.
const TIER_RATIO: usize = 4;

/// An automaton cannot grow, and rebuilding one for each new secret would be quadratic. So there
/// are a few, of falling size, and a new one swallows those that are not much larger.
#[derive(Clone, Default)]
pub struct Patterns {
    tiers: Vec<Arc<Tier>>,
}

struct Tier {
    sorted: Vec<Vec<u8>>,
    automaton: AhoCorasick,
}

impl Patterns {
    pub fn add(&mut self, patterns: impl IntoIterator<Item = String>) -> Result<(), BuildError> {
        let mut sorted = Vec::new();
        for pattern in patterns {
            sorted.extend(pieces(pattern.as_bytes()).map(<[u8]>::to_vec));
        }
        let mut kept = self.tiers.as_slice();
        while let [rest @ .., last] = kept
            && last.sorted.len() <= sorted.len() * TIER_RATIO
        {
            sorted.extend_from_slice(&last.sorted);
            kept = rest;
        }
        sorted.sort();
        sorted.dedup();
        let automaton = AhoCorasick::new(&sorted)?;
        self.tiers.truncate(kept.len());
        self.tiers.push(Arc::new(Tier { sorted, automaton }));
        Ok(())
    }

    /// The stretches that matches cover, in order. Those that overlap or touch are joined.
    pub fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for tier in &self.tiers {
            // The plain search is faster, and nearly always finds nothing.
            if tier.automaton.is_match(bytes) {
                found.extend(tier.automaton.find_overlapping_iter(bytes).map(|it| it.range()));
            }
        }
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        found
    }

    /// Where the longest ending of `bytes` begins that more bytes could turn into a match.
    pub fn undecided_from(&self, bytes: &[u8]) -> usize {
        (bytes.len().saturating_sub(LONGEST_PATTERN)..bytes.len())
            .find(|&at| self.tiers.iter().any(|tier| tier.continues(&bytes[at..])))
            .unwrap_or(bytes.len())
    }
}

impl Tier {
    fn continues(&self, start: &[u8]) -> bool {
        let next = self.sorted.partition_point(|pattern| pattern.as_slice() <= start);
        self.sorted.get(next).is_some_and(|pattern| pattern.starts_with(start))
    }
}

/// The last piece overlaps the one before, so that none is short enough to match by chance.
fn pieces(pattern: &[u8]) -> impl Iterator<Item = &[u8]> {
    let last = pattern.len().saturating_sub(LONGEST_PATTERN);
    let whole = (0..last).step_by(LONGEST_PATTERN).map(|at| &pattern[at..at + LONGEST_PATTERN]);
    whole.chain([&pattern[last..]])
}
