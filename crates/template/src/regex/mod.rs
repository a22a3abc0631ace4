//! Regular expressions with the meaning that Python's `re` gives them.

mod glob;
mod replacement;
mod translate;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use fancy_regex::{ParseError, Regex, RegexBuilder};
pub use glob::compile_glob;
use parking_lot::RwLock;

const MAX_CACHED: usize = 2000;
const MAX_BACKTRACKING: usize = 50_000_000;

#[derive(Clone, Debug, thiserror::Error)]
pub enum RegexError {
    #[error("bad regular expression '{pattern}': {cause}")]
    Pattern { pattern: String, cause: String },
    #[error("bad replacement '{replacement}': {cause}")]
    Replacement { replacement: String, cause: String },
    #[error("the regular expression '{0}' needs too much backtracking")]
    TooHard(String),
    #[error("replacing '{0}' makes too much text")]
    TooLarge(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
}

impl Flags {
    pub const NONE: Self = Self { ignore_case: false, multiline: false, dot_all: false };
    pub const MULTILINE: Self = Self { multiline: true, ..Self::NONE };
}

/// A compiled pattern, cheap to clone.
#[derive(Clone, Debug)]
pub struct Pattern(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    source: String,
    flags: Flags,
    regex: Regex,
}

/// `re.compile`, through a process-wide cache.
pub fn compile(pattern: &str, flags: Flags) -> Result<Pattern, RegexError> {
    build(pattern, flags, false)
}

fn build(pattern: &str, flags: Flags, whole: bool) -> Result<Pattern, RegexError> {
    type Cache = HashMap<(String, Flags, bool), Pattern>;
    static CACHE: LazyLock<RwLock<Cache>> = LazyLock::new(RwLock::default);
    let key = (pattern.to_owned(), flags, whole);
    if let Some(known) = CACHE.read().get(&key) {
        return Ok(known.clone());
    }
    let bad = |cause| RegexError::Pattern { pattern: pattern.to_owned(), cause };
    let mut translated = translate::translate(pattern, flags).map_err(bad)?;
    if whole {
        translated = format!(r"\A(?:{translated})\z");
    }
    let regex = RegexBuilder::new(&translated).backtrack_limit(MAX_BACKTRACKING).build().map_err(
        |error| match error {
            fancy_regex::Error::ParseError(_, ParseError::TargetNotRepeatable) => {
                bad("nothing to repeat".into())
            }
            other => bad(other.to_string()),
        },
    )?;
    let compiled = Pattern(Arc::new(Compiled { source: pattern.to_owned(), flags, regex }));
    let mut cache = CACHE.write();
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.insert(key, compiled.clone());
    Ok(compiled)
}

/// `re.escape`.
pub fn escape(text: &str) -> String {
    backslash_before(text, "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c")
}

pub(super) fn backslash_before(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

impl Pattern {
    /// Whether `re.search` finds anything.
    pub fn is_match(&self, text: &str) -> Result<bool, RegexError> {
        self.0.regex.is_match(text).map_err(|_| self.too_hard())
    }

    /// `re.search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, RegexError> {
        self.search_from(text, 0)
    }

    /// `re.match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, RegexError> {
        Ok(self.search(text)?.filter(|found| found.range().start == 0))
    }

    /// `re.fullmatch`.
    pub(crate) fn match_whole<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, RegexError> {
        build(&self.0.source, self.0.flags, true)?.search(text)
    }

    /// `re.finditer`. Unlike the crate, Python allows an empty match right after another match.
    pub(crate) fn find_all<'t>(
        &self,
        text: &'t str,
    ) -> impl Iterator<Item = Result<Match<'t>, RegexError>> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let found = self.search_from(text, next.take()?).transpose()?;
            next = found.as_ref().ok().map(Match::range).and_then(|range| {
                let step = text[range.end..].chars().next().map(char::len_utf8);
                if range.is_empty() { Some(range.end + step?) } else { Some(range.end) }
            });
            Some(found)
        })
    }

    /// `re.subn`: the new text, and how many replacements were made. A `count` of 0 means all.
    pub fn sub(
        &self,
        replacement: &str,
        text: &str,
        count: usize,
    ) -> Result<(String, usize), RegexError> {
        let pieces = replacement::parse(replacement, self)?;
        let (mut out, mut copied, mut made) = (String::new(), 0, 0);
        for found in self.find_all(text).take(if count == 0 { usize::MAX } else { count }) {
            let found = found?;
            out.push_str(&text[copied..found.range().start]);
            replacement::expand(&pieces, &found, &mut out);
            super::context::check_text_size(out.len().saturating_sub(text.len()))
                .map_err(|_| RegexError::TooLarge(self.0.source.clone()))?;
            (copied, made) = (found.range().end, made + 1);
        }
        out.push_str(&text[copied..]);
        Ok((out, made))
    }

    /// Replaces each match for which `replacement` gives something.
    pub(crate) fn replace_with(
        &self,
        text: &str,
        mut replacement: impl FnMut(&Match<'_>) -> Option<String>,
    ) -> Result<String, RegexError> {
        let (mut out, mut copied) = (String::new(), 0);
        for found in self.find_all(text) {
            let found = found?;
            if let Some(new) = replacement(&found) {
                out.extend([&text[copied..found.range().start], &new]);
                copied = found.range().end;
            }
        }
        Ok(out + &text[copied..])
    }

    /// The names of groups, and their numbers.
    pub fn group_names(&self) -> impl Iterator<Item = (&str, usize)> {
        let names = self.0.regex.capture_names().enumerate();
        names
            .filter_map(|(number, name)| Some((name?, number)))
            .filter(|(name, _)| !name.starts_with("__"))
    }

    /// How many groups there are, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.0.regex.captures_len().saturating_sub(1)
    }

    pub fn group_number(&self, name: &str) -> Option<usize> {
        self.0.regex.capture_names().position(|known| known == Some(name))
    }

    fn search_from<'t>(&self, text: &'t str, at: usize) -> Result<Option<Match<'t>>, RegexError> {
        let captures = self.0.regex.captures_from_pos(text, at).map_err(|_| self.too_hard())?;
        Ok(captures.map(|captures| {
            let groups = (0..=self.group_count()).map(|group| Some(captures.get(group)?.range()));
            Match { pattern: self.clone(), text, groups: groups.collect() }
        }))
    }

    fn too_hard(&self) -> RegexError {
        RegexError::TooHard(self.0.source.clone())
    }
}

pub struct Match<'t> {
    pattern: Pattern,
    text: &'t str,
    groups: Vec<Option<Range<usize>>>,
}

impl<'t> Match<'t> {
    /// The bytes of the whole match.
    pub fn range(&self) -> Range<usize> {
        self.groups.first().cloned().flatten().unwrap_or_default()
    }

    /// Nothing for a group that took no part. Group 0 is the whole match.
    pub fn group(&self, number: usize) -> Option<&'t str> {
        self.text.get(self.groups.get(number)?.clone()?)
    }

    /// `Match.expand`.
    pub fn expand(&self, replacement: &str) -> Result<String, RegexError> {
        let mut out = String::new();
        replacement::expand(&replacement::parse(replacement, &self.pattern)?, self, &mut out);
        Ok(out)
    }
}
