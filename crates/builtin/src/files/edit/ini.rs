//! Edits of INI files that leave comments and layout alone.

use std::ops::Range;

use crate::files::shared::{end_line, split_lines};

pub struct Ini {
    lines: Vec<String>,
    /// What the last edit did, in Ansible's words.
    change: Option<&'static str>,
}

/// The wanted state of one option.
pub struct Setting<'a> {
    pub option: &'a str,
    pub values: Vec<&'a str>,
    pub separator: &'a str,
    pub exclusive: bool,
    pub allow_no_value: bool,
    pub ignore_spaces: bool,
    pub modify_inactive: bool,
}

/// A line that sets an option.
struct Assignment<'a> {
    value: &'a str,
    is_commented: bool,
}

fn assignment<'a>(line: &'a str, option: &str) -> Option<Assignment<'a>> {
    let blank = [' ', '\t'];
    let line = line.trim_end_matches('\n').trim_start_matches(blank);
    let uncommented = line.strip_prefix(['#', ';']);
    let rest = uncommented.unwrap_or(line).trim_start_matches(blank).strip_prefix(option)?;
    let value = match rest.trim_start_matches(blank) {
        "" => "",
        rest => rest.strip_prefix('=')?.trim_start_matches(blank),
    };
    Some(Assignment { value, is_commented: uncommented.is_some() })
}

fn active_value<'a>(line: &'a str, option: &str) -> Option<&'a str> {
    assignment(line, option).filter(|found| !found.is_commented).map(|found| found.value)
}

impl Setting<'_> {
    fn line(&self, value: Option<&str>) -> String {
        match value {
            Some(value) => format!("{}{}{value}\n", self.option, self.separator),
            None => format!("{}\n", self.option),
        }
    }

    fn value_in<'a>(&self, line: &'a str) -> Option<&'a str> {
        let found = assignment(line, self.option)?;
        (self.modify_inactive || !found.is_commented).then_some(found.value)
    }
}

impl Ini {
    pub fn parse(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut lines = split_lines(&text);
        match lines.last_mut() {
            Some(last) => end_line(last),
            None => lines.push("\n".into()),
        }
        Self { lines, change: None }
    }

    pub fn is_changed(&self) -> bool {
        self.change.is_some()
    }

    pub fn message(&self) -> &'static str {
        self.change.unwrap_or("OK")
    }

    pub fn text(&self) -> String {
        self.lines.concat()
    }

    /// The lines of a section, heading included. Without a name, those before the first heading.
    /// `having` lists options that the section must set, each to one of its values.
    pub fn section(
        &self,
        name: Option<&str>,
        having: &[(String, Vec<String>)],
    ) -> Option<Range<usize>> {
        let end_from = |start: usize| {
            let heading = self.lines.iter().skip(start).position(|line| line.starts_with('['));
            heading.map_or(self.lines.len(), |offset| start + offset)
        };
        let Some(name) = name else { return Some(0..end_from(0)) };
        let is_heading = |line: &str| {
            let rest =
                line.strip_prefix('[').and_then(|l| l.trim_start().strip_prefix(name.trim()));
            rest.is_some_and(|rest| rest.trim_start().starts_with(']'))
        };
        let has = |range: &Range<usize>, (option, values): &(String, Vec<String>)| {
            let lines = &self.lines[range.clone()];
            let set: Vec<_> = lines.iter().filter_map(|line| active_value(line, option)).collect();
            set.iter().any(|value| values.is_empty() || values.iter().any(|v| v == value))
        };
        (0..self.lines.len())
            .filter(|&at| is_heading(&self.lines[at]))
            .map(|at| at..end_from(at + 1))
            .find(|range| having.iter().all(|condition| has(range, condition)))
    }

    pub fn add_section(
        &mut self,
        name: &str,
        having: &[(String, Vec<String>)],
        separator: &str,
        setting: Option<Setting<'_>>,
    ) {
        self.lines.push(format!("[{name}]\n"));
        for (option, values) in having {
            if setting.as_ref().is_none_or(|setting| setting.option != option) {
                self.lines.extend(values.iter().map(|v| format!("{option}{separator}{v}\n")));
            }
        }
        self.change = Some("only section added");
        if let Some(setting) = setting {
            if setting.values.is_empty() {
                self.lines.push(setting.line(None));
            }
            self.lines.extend(setting.values.iter().map(|value| setting.line(Some(value))));
            self.change = Some("section and option added");
        }
    }

    pub fn remove_section(&mut self, section: Range<usize>) {
        if self.lines.drain(section).count() > 0 {
            self.change = Some("section removed");
        }
    }

    pub fn remove(&mut self, section: Range<usize>, setting: &Setting<'_>) {
        let goes = |line: &mut String| {
            active_value(line, setting.option)
                .is_some_and(|value| setting.exclusive || setting.values.contains(&value))
        };
        if self.lines.extract_if(section, goes).count() > 0 {
            self.change = Some("option changed");
        }
    }

    pub fn set(&mut self, mut section: Range<usize>, setting: &Setting<'_>) {
        let mut missing: Vec<_> = setting.values.iter().copied().map(Some).collect();
        if missing.is_empty() {
            missing.push(None);
        }
        let mut others = Vec::new();
        for at in section.clone() {
            let Some(value) = setting.value_in(&self.lines[at]) else { continue };
            match missing.iter().position(|wanted| wanted.is_none_or(|wanted| wanted == value)) {
                Some(index) => {
                    let wanted = missing.remove(index);
                    let wanted = wanted.filter(|v| !(v.is_empty() && setting.allow_no_value));
                    self.rewrite(at, setting, wanted);
                }
                None => others.push(at),
            }
        }
        if setting.exclusive && !setting.allow_no_value {
            let reused = others.len().min(missing.len());
            for (at, value) in others.drain(..reused).zip(missing.drain(..reused)) {
                self.rewrite(at, setting, value);
            }
            for &at in others.iter().rev() {
                self.lines.remove(at);
                section.end -= 1;
                self.change = Some("option changed");
            }
        }
        if !missing.is_empty() {
            let has_content = |at: &usize| {
                !self.lines[*at].trim_start_matches([' ', '\t']).starts_with(['#', ';', '\n'])
            };
            let at = section.clone().rfind(has_content).map_or(section.start, |last| last + 1);
            self.lines.splice(at..at, missing.into_iter().map(|value| setting.line(value)));
            self.change = Some("option added");
        }
    }

    fn rewrite(&mut self, at: usize, setting: &Setting<'_>, value: Option<&str>) {
        let (line, wanted) = (&mut self.lines[at], setting.line(value));
        let only_spaces_differ = active_value(line, setting.option) == Some(value.unwrap_or(""));
        if *line != wanted && !(setting.ignore_spaces && only_spaces_differ) {
            *line = wanted;
            self.change = Some("option changed");
        }
    }
}
