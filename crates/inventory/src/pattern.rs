//! Host patterns, as `hosts:` and `--limit` take them.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexSet;
use refit_config::PatternMismatch;
use refit_template::regex::{Flags, Pattern, compile, compile_glob};
use refit_value::Text;
use refit_value::source::{Diagnostic, Source};
use regex::Regex;

use super::{Inventory, LOCALHOST, split_port};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub hosts: Vec<Text>,
    /// The parts of the pattern that name no host and no group, and deserve a warning.
    pub unmatched: Vec<String>,
}

impl Inventory {
    /// The hosts that `pattern` names, in Ansible's order.
    pub fn select(&self, pattern: &str) -> Result<Selection, Diagnostic> {
        self.select_any(&[pattern])
    }

    /// Like [`Self::select`], for a list of patterns.
    pub fn select_any(&self, patterns: &[impl AsRef<str>]) -> Result<Selection, Diagnostic> {
        self.evaluate(&patterns.iter().flat_map(|it| split(it.as_ref())).collect::<Vec<_>>())
    }

    /// The hosts that `--limit` allows. A part such as `@file` names a file with a pattern a line.
    pub fn limit(&self, expression: &str) -> Result<HashSet<Text>, Diagnostic> {
        let mut terms = Vec::new();
        let is_one_file =
            expression.strip_prefix('@').is_some_and(|path| Path::new(path).is_file());
        for term in if is_one_file { vec![expression] } else { split(expression) } {
            match term.strip_prefix('@') {
                Some(path) => {
                    let list = Source::read(Path::new(path))?;
                    let lines = list.text().lines().map(str::trim).filter(|line| !line.is_empty());
                    terms.extend(lines.map(String::from));
                }
                None => terms.push(term.into()),
            }
        }
        let selection = self.evaluate(&terms.iter().map(String::as_str).collect::<Vec<_>>())?;
        for term in selection.unmatched {
            self.warn(format!("no host or group matches `{term}` in the limit"));
        }
        Ok(selection.hosts.into_iter().collect())
    }

    /// For a template, to which a pattern that matches nothing is never an error.
    pub fn hosts_matching(&self, pattern: &str) -> Result<Vec<Text>, Diagnostic> {
        Ok(self.matched(&split(pattern))?.hosts)
    }

    /// Applies `host_pattern_mismatch` too.
    fn evaluate(&self, terms: &[&str]) -> Result<Selection, Diagnostic> {
        let mut selection = self.matched(terms)?;
        match (self.mismatch, selection.unmatched.first()) {
            (PatternMismatch::Error, Some(term)) => {
                return Err(Diagnostic::invalid(format!("no host or group matches `{term}`")));
            }
            (PatternMismatch::Ignore, _) => selection.unmatched.clear(),
            _ => {}
        }
        Ok(selection)
    }

    /// Unions come first, then intersections and exclusions, wherever they are written.
    fn matched(&self, terms: &[&str]) -> Result<Selection, Diagnostic> {
        let (filters, mut unions): (Vec<&str>, Vec<&str>) =
            terms.iter().partition(|term| term.starts_with(['&', '!']));
        if unions.is_empty() {
            unions.push("all");
        }
        let (mut hosts, mut unmatched) = (IndexSet::new(), Vec::new());
        for term in unions {
            match self.graph.hosts.get_key_value(term) {
                Some((name, _)) => hosts.extend([name.clone()]),
                None => hosts.extend(self.term(term, &mut unmatched)?),
            }
        }
        for filter in filters {
            let matched: HashSet<_> =
                self.term(&filter[1..], &mut unmatched)?.into_iter().collect();
            hosts.retain(|host| matched.contains(host) == filter.starts_with('&'));
        }
        Ok(Selection { hosts: hosts.into_iter().collect(), unmatched })
    }

    fn term(&self, term: &str, unmatched: &mut Vec<String>) -> Result<Vec<Text>, Diagnostic> {
        let (name, subscript) = split_subscript(term).map_or((term, None), |(n, s)| (n, Some(s)));
        let Some(hosts) = self.named(name)? else {
            unmatched.push(name.into());
            return Ok(Vec::new());
        };
        match subscript.filter(|_| !hosts.is_empty()) {
            None => Ok(hosts),
            Some(Subscript::Range(first, last)) => {
                Ok(hosts.into_iter().take(last.saturating_add(1)).skip(first).collect())
            }
            Some(Subscript::Index(index)) => {
                let from_start = if index < 0 {
                    hosts.len().checked_add_signed(index)
                } else {
                    index.try_into().ok()
                };
                let host = from_start.and_then(|index| hosts.get(index)).ok_or_else(|| {
                    let count = hosts.len();
                    Diagnostic::invalid(format!(
                        "`{term}` is out of range: `{name}` has {count} hosts"
                    ))
                })?;
                Ok(vec![host.clone()])
            }
        }
    }

    /// The hosts of a name, a wildcard or a `~regex`; nothing if it matches no group and no host.
    fn named(&self, name: &str) -> Result<Option<Vec<Text>>, Diagnostic> {
        let graph = &self.graph;
        let regex = as_regex(name)?;
        let matches = |candidate: &str| match &regex {
            Some(regex) => matches!(regex.match_start(candidate), Ok(Some(_))),
            None => candidate == name,
        };
        let names = graph.groups.keys().enumerate();
        let groups: Vec<_> =
            names.filter(|(_, name)| matches(name)).map(|(index, _)| index).collect();
        let mut hosts: Vec<_> =
            groups.iter().flat_map(|group| graph.members(*group)).cloned().collect();
        if groups.is_empty() || regex.is_some() || name.contains('.') {
            hosts.extend(graph.hosts.keys().filter(|host| matches(host)).cloned());
        }
        if hosts.is_empty() && LOCALHOST.contains(&name) {
            hosts.push(self.listed_localhost().cloned().unwrap_or_else(|| name.into()));
        }
        Ok((!hosts.is_empty() || !groups.is_empty()).then_some(hosts))
    }
}

/// Commas part a pattern if it has any. Else colons and spaces do, outside brackets and addresses.
fn split(pattern: &str) -> Vec<&str> {
    static TERM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:[^\s:\[\]]|\[[^\]]*\])+").expect("the pattern is a constant")
    });
    if pattern.contains(',') || split_port(pattern).is_some() {
        return pattern.split(',').map(str::trim).filter(|term| !term.is_empty()).collect();
    }
    TERM.find_iter(pattern).map(|term| term.as_str()).collect()
}

enum Subscript {
    Index(isize),
    /// Both ends are included.
    Range(usize, usize),
}

fn split_subscript(term: &str) -> Option<(&str, Subscript)> {
    let (name, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
    let subscript = match inside.split_once([':', '-']) {
        None | Some(("", _)) => Subscript::Index(inside.parse().ok()?),
        // Ansible takes an end of 0 for no end at all, and gives the first host alone.
        Some((first, "0")) => Subscript::Index(first.parse().ok()?),
        Some((first, "")) => Subscript::Range(first.parse().ok()?, usize::MAX),
        Some((first, last)) => Subscript::Range(first.parse().ok()?, last.parse().ok()?),
    };
    (!name.is_empty() && !name.starts_with('~')).then_some((name, subscript))
}

/// Nothing for a plain name.
fn as_regex(name: &str) -> Result<Option<Pattern>, Diagnostic> {
    let regex = match name.strip_prefix('~') {
        Some(regex) => compile(regex, Flags::NONE),
        None if name.contains(['*', '?', '[']) => compile_glob(name),
        None => return Ok(None),
    };
    regex.map(Some).map_err(|error| {
        Diagnostic::invalid(format!("the host pattern `{name}` is not valid: {error}"))
    })
}
