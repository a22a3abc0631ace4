use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::{Anchor, Placement, Presence, insert};
use crate::files::shared::{TextFile, Writing, end_line, split_lines};

/// Keeps a block of lines in a file, between two marker lines.
#[derive(Params)]
pub struct BlockInFile {
    /// The file to edit.
    #[param(alias = "dest", alias = "destfile", alias = "name")]
    path: String,
    /// Whether the block should be there.
    #[param(default = "present")]
    state: Presence,
    /// The lines. If there are none, the block is removed.
    #[param(default = "", alias = "content")]
    block: String,
    /// The marker line, in which `{mark}` stands for `marker_begin` or `marker_end`.
    #[param(default = "# {mark} ANSIBLE MANAGED BLOCK")]
    marker: String,
    /// The mark of the first marker.
    #[param(default = "BEGIN")]
    marker_begin: String,
    /// The mark of the last marker.
    #[param(default = "END")]
    marker_end: String,
    /// Keep a blank line before the block.
    prepend_newline: bool,
    /// Keep a blank line after the block.
    append_newline: bool,
    /// Make the file if it is missing.
    create: bool,
    #[param(flatten)]
    placement: Placement,
    #[param(flatten)]
    writing: Writing,
}

refit_module::register!(BlockInFile);

impl Module for BlockInFile {
    const NAMES: &[&str] = &["ansible.builtin.blockinfile"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let path = cx.path(&self.path)?;
        TextFile::edit(cx, &path, |file| self.apply(cx, &path, file))
    }
}

impl BlockInFile {
    fn apply(&self, cx: &Context<'_>, path: &str, mut file: TextFile) -> ModuleResult {
        if !self.create {
            file.require(format!("Path {path} does not exist !"))?;
        }
        if !file.file.exists() && self.state == Presence::Absent {
            return Ok(Outcome::unchanged().with("msg", format!("File {path} not present")));
        }
        let text = self.edit(&file.text)?;
        let message = match (file.file.exists(), self.is_wanted()) {
            (false, _) => "File created",
            _ if text == file.text => "",
            (_, true) => "Block inserted",
            (_, false) => "Block removed",
        };
        file.try_twice(&text, || Ok(self.edit(&text)? != text));
        let saved = file.save(cx, &text, &self.writing)?;
        let diff = file.diff(cx);
        let outcome = file.file.bare_outcome(cx).with("msg", saved.message(message));
        Ok(outcome.with("diff", diff).with_some("backup_file", saved.backup))
    }

    fn is_wanted(&self) -> bool {
        self.state == Presence::Present && !self.block.is_empty()
    }

    fn edit(&self, text: &str) -> Result<String, Failure> {
        let anchor = self.placement.anchor()?;
        let [begin, end] = [&self.marker_begin, &self.marker_end]
            .map(|mark| self.marker.replace("{mark}", mark) + "\n");
        let mut lines = split_lines(text);
        let [first, last] =
            [&begin, &end].map(|marker| lines.iter().rposition(|line| line == marker));
        let at = match first.zip(last) {
            Some((first, last)) => {
                lines.drain(first.min(last)..=first.max(last));
                first.min(last)
            }
            None if self.placement.is_multiline() => {
                across_lines(&anchor, text)?.unwrap_or(lines.len()).min(lines.len())
            }
            None => anchor.index(&lines, false)?,
        };
        let mut block = Vec::new();
        if self.is_wanted() {
            let is_text = |line: Option<&String>| line.is_some_and(|line| line != "\n");
            let previous = at.checked_sub(1).and_then(|previous| lines.get(previous));
            block.extend((self.prepend_newline && is_text(previous)).then(|| "\n".into()));
            let mut body = self.block.clone();
            end_line(&mut body);
            block.extend([begin, body, end]);
            block.extend((self.append_newline && is_text(lines.get(at))).then(|| "\n".into()));
        }
        insert(&mut lines, at, block);
        Ok(lines.concat())
    }
}

/// A pattern with `(?m)` is sought in the whole text, so that it can span lines.
fn across_lines(anchor: &Anchor, text: &str) -> Result<Option<usize>, Failure> {
    let line_of = |offset: usize| text[..offset].matches('\n').count();
    Ok(match anchor {
        Anchor::After(pattern) => pattern.search(text)?.map(|found| line_of(found.range().end) + 1),
        Anchor::Before(pattern) => pattern.search(text)?.map(|found| line_of(found.range().start)),
        Anchor::Start | Anchor::End => None,
    })
}
