use std::time::Duration;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, one_line};
use refit_value::Map;

use super::apt::Retries;
use crate::files::edit::Presence;
use crate::files::shared::path::join;
use crate::files::shared::{Mode, NodeFile, Permissions, TextFile, end_line, split_lines};

const FOLDER: &str = "/etc/apt/sources.list.d";

/// Adds a line to apt's sources, or removes it.
#[derive(Params)]
#[param(lacks = "codename")]
pub struct AptRepository {
    /// The line, such as `deb https://example.org/debian stable main`.
    repo: String,
    /// Whether it should be there.
    #[param(default = "present")]
    state: Presence,
    /// The name of a new file in sources.list.d, without `.list`. By default it is made from the address.
    filename: Option<String>,
    /// The mode of that file.
    mode: Option<Mode>,
    /// Update the lists of packages after a change, and undo the change if that fails.
    #[param(default = true, alias = "update-cache")]
    update_cache: bool,
    /// Accepted: it concerns only `ppa:`.
    #[param(name = "validate_certs")]
    _validate_certs: bool,
    /// Accepted: refit needs nothing installed.
    #[param(name = "install_python_apt")]
    _install_python_apt: bool,
    #[param(flatten)]
    retries: Retries,
}

/// The source on a line, evenly spaced, and whether it is in use.
fn source(line: &str) -> Option<(String, bool)> {
    let commented = line.trim().strip_prefix('#');
    let words: Vec<_> = commented.unwrap_or(line).split('#').next()?.split_whitespace().collect();
    matches!(words.first(), Some(&("deb" | "deb-src")))
        .then(|| (words.join(" "), commented.is_none()))
}

refit_module::register!(AptRepository);

impl Module for AptRepository {
    const NAMES: &[&str] = &["ansible.builtin.apt_repository"];

    fn lacks(arguments: &Map) -> Option<String> {
        arguments.get("repo")?.as_str()?.starts_with("ppa:").then(|| "`ppa:`".into())
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        one_line("repo", self.repo.trim())?;
        let invalid = || Failure::new(format!("Invalid repository string: {}", self.repo));
        let (wanted, _) = source(&self.repo).filter(|(_, is_used)| *is_used).ok_or_else(invalid)?;
        let edits = self.edit_files(cx, &wanted)?;
        if self.update_cache
            && cx.changed()
            && !cx.check
            && let Err(failure) = self.retries.update(cx, Duration::from_mins(1))
        {
            edits.iter().try_for_each(|edit| self.undo(cx, edit, &wanted))?;
            return Err(failure);
        }
        let paths = |is_such: fn(&Edit) -> bool| -> Vec<_> {
            edits.iter().filter(|edit| is_such(edit)).map(|edit| edit.file.path.clone()).collect()
        };
        let (added, removed) = (paths(|it| it.is_new), paths(|it| it.after.trim().is_empty()));
        let diffs: Vec<_> = edits.into_iter().flat_map(|edit| edit.file.diffs).collect();
        let returned: Vec<_> = diffs.iter().map(refit_event::Diff::value).collect();
        let outcome = Outcome { diffs, ..Outcome::new(cx.changed()) }.with("repo", self.repo);
        Ok(outcome
            .with("diff", returned)
            .with("state", self.state.as_str())
            .with("sources_added", added)
            .with("sources_removed", removed))
    }
}

/// A file that was changed.
struct Edit {
    file: NodeFile,
    is_new: bool,
    before: String,
    after: String,
}

/// The text with `wanted` put to use or taken out, and whether it had that source, in use or not.
fn settle(text: &str, wanted: &str, state: Presence) -> (String, bool) {
    let (mut lines, mut is_listed) = (Vec::new(), false);
    for line in split_lines(text) {
        let ours = source(&line).filter(|(source, _)| source == wanted).map(|(_, is_used)| is_used);
        is_listed |= ours.is_some();
        match (ours, state) {
            (Some(true), Presence::Absent) => {}
            (Some(false), Presence::Present) => lines.push(format!("{wanted}\n")),
            _ => lines.push(line),
        }
    }
    (lines.concat(), is_listed)
}

/// Adds `wanted` unless it is there.
fn with_source(text: &str, wanted: &str) -> String {
    let (mut text, is_listed) = settle(text, wanted, Presence::Present);
    if is_listed {
        return text;
    }
    if !text.is_empty() {
        end_line(&mut text);
    }
    format!("{text}{wanted}\n")
}

impl AptRepository {
    fn edit_files(&self, cx: &Context<'_>, wanted: &str) -> Result<Vec<Edit>, Failure> {
        let mut paths = cx.host()?.glob(&format!("{FOLDER}/*.list"))?;
        paths.insert(0, "/etc/apt/sources.list".into());
        let (mut edits, mut is_listed) = (Vec::new(), false);
        for path in paths {
            let mut is_here = false;
            edits.extend(self.edit(cx, &path, |before| {
                let after;
                (after, is_here) = settle(before, wanted, self.state);
                after
            })?);
            is_listed |= is_here;
        }
        if self.state == Presence::Present && !is_listed {
            let name = self.filename.clone().unwrap_or_else(|| name_from(wanted));
            let path = join(FOLDER, &format!("{name}.list"));
            edits.extend(self.edit(cx, &path, |before| with_source(before, wanted))?);
        }
        Ok(edits)
    }

    fn edit(
        &self,
        cx: &Context<'_>,
        path: &str,
        mut change: impl FnMut(&str) -> String,
    ) -> Result<Option<Edit>, Failure> {
        TextFile::edit(cx, path, |mut file| {
            let (is_new, before, after) =
                (!file.file.exists(), file.text.clone(), change(&file.text));
            if after == before {
                return Ok(None);
            }
            self.store(cx, &mut file, &after)?;
            Ok(Some(Edit { file: file.file, is_new, before, after }))
        })
    }

    /// Keeps what others have changed in the file since.
    fn undo(&self, cx: &Context<'_>, edit: &Edit, wanted: &str) -> Result<(), Failure> {
        let undone = self.edit(cx, &edit.file.path, |text| match self.state {
            _ if text == edit.after => edit.before.clone(),
            Presence::Present => settle(text, wanted, Presence::Absent).0,
            Presence::Absent => with_source(text, wanted),
        });
        undone.map(drop)
    }

    fn store(&self, cx: &Context<'_>, file: &mut TextFile, text: &str) -> Result<(), Failure> {
        if text.trim().is_empty() {
            return file.remove(cx);
        }
        let mode = self.mode.clone().or((!file.file.exists()).then_some(Mode::Bits(0o644)));
        file.save(cx, text, &Permissions::default().with_mode(mode).into()).map(drop)
    }
}

/// From the address, without its scheme and credentials.
fn name_from(source: &str) -> String {
    let address = source
        .rsplit_once(']')
        .map_or(source.split(' ').nth(1), |(_, rest)| rest.split_whitespace().next());
    let place =
        address.unwrap_or_default().rsplit("://").next().and_then(|rest| rest.rsplit('@').next());
    let words = place.unwrap_or_default().split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}
