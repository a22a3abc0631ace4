use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_template::regex::Pattern;

use super::{Anchor, Placement, Presence, find_line, insert};
use crate::files::shared::{TextFile, Writing, end_line, split_lines};

/// Makes sure that a file has a line, or lacks it.
#[derive(Params)]
pub struct LineInFile {
    /// The file to edit.
    #[param(alias = "dest", alias = "destfile", alias = "name")]
    path: String,
    /// Whether the line should be there.
    #[param(default = "present")]
    state: Presence,
    /// The line.
    #[param(alias = "value")]
    line: Option<String>,
    /// Finds the line to replace, which is the last that matches, or all the lines to remove.
    #[param(alias = "regex")]
    regexp: Option<Pattern>,
    /// As `regexp`, for plain text.
    search_string: Option<String>,
    /// `line` may refer to the groups of `regexp`. With no match, nothing changes.
    backrefs: bool,
    /// Take the first match instead of the last.
    firstmatch: bool,
    /// Make the file if it is missing.
    create: bool,
    #[param(flatten)]
    placement: Placement,
    #[param(flatten)]
    writing: Writing,
}

refit_module::register!(LineInFile);

impl Module for LineInFile {
    const NAMES: &[&str] = &["ansible.builtin.lineinfile"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        self.check()?;
        let path = cx.path(&self.path)?;
        TextFile::edit(cx, &path, |file| self.apply(cx, &path, file))
    }
}

impl LineInFile {
    fn apply(&self, cx: &Context<'_>, path: &str, mut file: TextFile) -> ModuleResult {
        let mut lines = split_lines(&file.text);
        let (message, found) = match self.state {
            Presence::Absent if !file.file.exists() => {
                return Ok(Outcome::unchanged().with("msg", "file not present"));
            }
            Presence::Absent => match self.remove(&mut lines)? {
                0 => (String::new(), Some(0)),
                count => (format!("{count} line(s) removed"), Some(count)),
            },
            Presence::Present => {
                if !self.create {
                    file.require(format!("Destination {path} does not exist !"))?;
                }
                (self.add(&mut lines)?.to_owned(), None)
            }
        };
        if self.regexp.is_some() && cx.engine.arguments().get("regexp") == Some(&"".into()) {
            cx.warn("an empty `regexp` matches every line; write '^' if that is meant");
        }
        if self.search_string.as_deref() == Some("") {
            cx.warn("an empty `search_string` matches every line");
        }
        if !file.file.exists() && lines.is_empty() {
            return Ok(Outcome::unchanged()
                .with("msg", "")
                .with("backup", "")
                .with("diff", file.diff(cx)));
        }
        let (text, adds) = (lines.concat(), self.state == Presence::Present);
        file.try_twice(&text, || Ok(adds && !self.add(&mut split_lines(&text))?.is_empty()));
        let saved = file.save(cx, &text, &self.writing)?;
        let diff = file.diff(cx);
        let mut outcome =
            file.file.bare_outcome(cx).with("msg", saved.message(&message)).with("diff", diff);
        outcome.values.extend(found.map(|count| ("found".into(), count.into())));
        Ok(outcome.with("backup", saved.backup.unwrap_or_default()))
    }

    fn check(&self) -> Result<(), Failure> {
        let (has_regexp, has_string) = (self.regexp.is_some(), self.search_string.is_some());
        let problem = match (self.state, &self.line) {
            _ if has_regexp && has_string => {
                "parameters are mutually exclusive: regexp|search_string"
            }
            (Presence::Present, _) if self.backrefs && !has_regexp => {
                "regexp is required with backrefs=true"
            }
            (Presence::Present, None) => "line is required with state=present",
            (Presence::Absent, None) if !has_regexp && !has_string => {
                "one of line, search_string, or regexp is required with state=absent"
            }
            _ => return Ok(()),
        };
        Err(Failure::new(problem))
    }

    /// Whether `regexp` or `search_string` finds the line. Nothing, if neither is given.
    fn is_sought(&self, line: &str) -> Result<Option<bool>, Failure> {
        let by_string = self.search_string.as_ref().map(|text| line.contains(text));
        Ok(self.regexp.as_ref().map(|pattern| pattern.is_match(line)).transpose()?.or(by_string))
    }

    fn is_exact(&self, line: &str) -> bool {
        self.line.as_deref() == Some(line.trim_end_matches(['\r', '\n']))
    }

    fn remove(&self, lines: &mut Vec<String>) -> Result<usize, Failure> {
        let before = lines.len();
        for line in std::mem::take(lines) {
            if !self.is_sought(&line)?.unwrap_or_else(|| self.is_exact(&line)) {
                lines.push(line);
            }
        }
        Ok(before - lines.len())
    }

    /// How many lines are searched for the line itself. With `firstmatch`, Ansible stops at the anchor, which is how
    /// a line gets into one section though a later one has it.
    fn reach(&self, anchor: &Anchor, lines: &[String]) -> Result<usize, Failure> {
        let (true, Anchor::After(pattern) | Anchor::Before(pattern)) = (self.firstmatch, anchor)
        else {
            return Ok(lines.len());
        };
        let found = find_line(lines, true, |line| Ok(pattern.is_match(line)?))?;
        Ok(found.map_or(lines.len(), |at| at + 1))
    }

    fn add(&self, lines: &mut Vec<String>) -> Result<&'static str, Failure> {
        let anchor = self.placement.anchor()?;
        let mut wanted = self.line.clone().unwrap_or_default();
        let sought =
            find_line(lines, self.firstmatch, |line| Ok(self.is_sought(line)? == Some(true)))?;
        if let (Some(at), Some(pattern), true) = (sought, &self.regexp, self.backrefs)
            && let Some(found) = pattern.search(&lines[at])?
        {
            wanted = found.expand(&wanted)?;
        }
        let reach = self.reach(&anchor, lines)?;
        let exact = || lines[..reach].iter().rposition(|line| self.is_exact(line));
        if let Some(at) = sought.or_else(exact) {
            end_line(&mut wanted);
            let was = std::mem::replace(&mut lines[at], wanted);
            return Ok(if was == lines[at] { "" } else { "line replaced" });
        }
        if self.backrefs {
            return Ok("");
        }
        let at = anchor.index(lines, self.firstmatch)?;
        if at == reach && lines.get(at).is_some_and(|line| self.is_exact(line)) {
            return Ok("");
        }
        insert(lines, at, vec![wanted + "\n"]);
        Ok("line added")
    }
}
