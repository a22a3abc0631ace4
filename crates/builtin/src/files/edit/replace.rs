use std::ops::Range;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, lacked_unless};
use refit_template::regex::{Flags, Pattern, compile};
use refit_value::Map;
use refit_value::encoding::Encoding;

use crate::files::shared::{TextFile, Writing, text_diff};

/// Replaces every match of a regular expression in a file.
#[derive(Params)]
pub struct Replace {
    /// The file to edit.
    #[param(alias = "dest", alias = "destfile", alias = "name")]
    path: String,
    /// What to replace. `^` and `$` match at each line.
    regexp: String,
    /// What to put there. It may refer to groups.
    #[param(name = "replace", default = "")]
    replacement: String,
    /// Replace only after the first match of this.
    #[param(default = "")]
    after: String,
    /// Replace only before a match of this.
    #[param(default = "")]
    before: String,
    /// The file's encoding.
    #[param(default = "utf-8")]
    encoding: Encoding,
    #[param(flatten)]
    writing: Writing,
}

refit_module::register!(Replace);

impl Module for Replace {
    const NAMES: &[&str] = &["ansible.builtin.replace"];

    fn lacks(arguments: &Map) -> Option<String> {
        lacked_unless::<Encoding>(arguments, "encoding")
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let path = cx.path(&self.path)?;
        let pattern = compile(&self.regexp, Flags::MULTILINE)?;
        let unusable = |error| Failure::new(format!("Unable to process replace: {error}"));
        pattern.sub(&self.replacement, "", 0).map_err(unusable)?;
        TextFile::edit_as(cx, &path, self.encoding, |file| self.apply(cx, &path, &pattern, file))
    }
}

impl Replace {
    fn apply(
        &self,
        cx: &Context<'_>,
        path: &str,
        pattern: &Pattern,
        mut file: TextFile,
    ) -> ModuleResult {
        file.require(format!("Path {path} does not exist !"))?;
        let Some(section) = self.section(&file.text)? else {
            let message = "Pattern for before/after params did not match the given file";
            let message = format!("{message}: {}", self.section_pattern());
            return Ok(Outcome::unchanged().with("msg", message).with("rc", 0));
        };
        let (replaced, count) = pattern.sub(&self.replacement, &file.text[section.clone()], 0)?;
        let mut text = file.text.clone();
        text.replace_range(section, &replaced);
        let message =
            if text == file.text { String::new() } else { format!("{count} replacements made") };
        file.try_twice(&text, || {
            let Some(section) = self.section(&text)? else { return Ok(false) };
            Ok(pattern.sub(&self.replacement, &text[section.clone()], 0)?.0 != text[section])
        });
        let diff = (cx.diff && text != file.text).then(|| text_diff(path, &file.text, &text));
        let saved = file.save(cx, &text, &self.writing)?;
        let outcome = file.file.bare_outcome(cx).with("msg", saved.message(&message));
        Ok(outcome.with("rc", 0).with_some("diff", diff).with_some("backup_file", saved.backup))
    }

    /// With both `after` and `before` the shortest section matches. With only one, the longest does.
    fn section_pattern(&self) -> String {
        let Self { after, before, .. } = self;
        let shortest = if after.is_empty() || before.is_empty() { "" } else { "?" };
        format!("{after}(?P<subsection>.*{shortest}){before}")
    }

    fn section(&self, text: &str) -> Result<Option<Range<usize>>, Failure> {
        if self.after.is_empty() && self.before.is_empty() {
            return Ok(Some(0..text.len()));
        }
        let pattern = compile(&self.section_pattern(), Flags { dot_all: true, ..Flags::NONE })?;
        let section = pattern
            .search(text)?
            .and_then(|found| found.group(pattern.group_number("subsection")?));
        Ok(section.map(|section| {
            let start = section.as_ptr().addr() - text.as_ptr().addr();
            start..start + section.len()
        }))
    }
}
