use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use refit_host::{Expected, FileKind, Inspect, Request, Timestamp};
use refit_module::{
    Cause, Context, Detaching, Failure, Module, ModuleResult, Outcome, ParamRole, Params, Traits,
};
use refit_template::JsonStyle;
use refit_value::bytes::from_text;
use refit_value::{Map, Value};

use super::copy_remote::{EXISTS, RemoteTree, overwritten_mode, would_make};
use super::copy_tree::Tree;
use super::shared::path::{base_name, join, parent};
use super::shared::{Content, Installed, Mode, NodeFile, Permissions, Writing};

/// Copies a file, a folder or some text to the node.
#[derive(Params)]
pub struct CopyFile {
    /// A file or folder, sought under `files/`. With a final slash, only the folder's content is copied.
    src: Option<String>,
    /// The content itself. A list or dict is written as JSON.
    content: Option<Value>,
    /// `src` is on the node.
    remote_src: bool,
    /// Decrypt sources that are vaulted.
    #[param(default = true)]
    decrypt: bool,
    /// Copy what links in the source point to, instead of the links.
    local_follow: Option<bool>,
    /// The SHA-1 that the content must have.
    checksum: Option<String>,
    #[param(flatten)]
    destination: Destination,
}

/// Where content goes, and how. `template` shares it.
#[derive(Params)]
pub struct Destination {
    /// The path on the node. A folder receives the file under its own name.
    pub dest: String,
    /// Replace a file that has other content.
    #[param(default = true)]
    pub force: bool,
    /// Write to what a link at `dest` points to, instead of replacing the link.
    pub follow: bool,
    /// The mode of the folders that are made. Those copied with `remote_src` keep their own.
    pub directory_mode: Option<Mode>,
    #[param(flatten)]
    pub writing: Writing,
}

/// One file to deliver.
pub struct Source<'a> {
    pub content: Content,
    /// Where it came from, unless it is `content`.
    pub path: Option<&'a str>,
    pub mode: u32,
    /// The time that the copy keeps.
    pub modified: Option<Timestamp>,
    /// An action plugin has put it on the node, so it lends the copy neither its mode nor its time.
    pub is_staged: bool,
}

impl<'a> Source<'a> {
    pub fn local(content: Content, path: Option<&'a str>, mode: u32) -> Self {
        Self { content, path, mode, modified: None, is_staged: false }
    }

    fn is_remote(&self) -> bool {
        matches!(self.content, Content::Remote { .. })
    }
}

refit_module::register!(CopyFile);

impl Module for CopyFile {
    const NAMES: &[&str] = &["ansible.builtin.copy"];
    const DETACHING: Detaching = Detaching::Refused;
    const TRAITS: Traits = Traits {
        copies_modes: Mode::is_preserved,
        params: &[("content", ParamRole::Content)],
        ..Traits::DEFAULT
    };

    fn run_for_plugin(mut arguments: Map, cx: &Context<'_>) -> ModuleResult {
        let name = arguments.take("_original_basename");
        let module = Self::from_arguments("copy", arguments)?;
        let src = cx.path(module.src.as_deref().ok_or_else(|| Failure::new("src is required"))?)?;
        let outcome = if module.remote_src {
            module.copy_remote(cx, &src)?
        } else {
            module.copy_staged(cx, &src, name.as_ref().and_then(Value::as_str))?
        };
        // The diff is the plugin's to make.
        Ok(Outcome { diffs: Vec::new(), ..outcome })
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        match (self.src.as_deref().filter(|src| !src.is_empty()), &self.content) {
            (None, None) => Err(Failure::new("src (or content) is required")),
            (Some(_), Some(_)) => Err(Failure::new("src and content are mutually exclusive")),
            (Some(src), None) if self.remote_src => self.copy_remote(cx, &cx.path(src)?),
            (Some(src), None) => self.copy_local(cx, src),
            (None, Some(content)) => {
                let text = match content {
                    Value::List(_) | Value::Map(_) if content.spelling().is_none() => {
                        JsonStyle::default().dump(content)
                    }
                    other => other.to_string(),
                };
                let content = Content::Bytes(from_text(&text));
                self.deliver(cx, &Source::local(content, None, 0o600))
            }
        }
    }
}

impl CopyFile {
    fn copy_local(&self, cx: &Context<'_>, src: &str) -> ModuleResult {
        let path = cx.templar.find_file("files", src)?;
        if path.is_dir() {
            let tree = Tree::read(&path, self.local_follow.unwrap_or(true), self.decrypt)?;
            return tree.copy(cx, src, &self.destination);
        }
        let content = Content::of_local(cx, &path, self.decrypt)?;
        self.deliver(cx, &Source::local(content, Some(&path.to_string_lossy()), local_mode(&path)))
    }

    fn copy_remote(&self, cx: &Context<'_>, src: &str) -> ModuleResult {
        let found = cx.host()?.inspect(src, Inspect { follow: true, ..NodeFile::WITH_CHECKSUM })?;
        let found = found.ok_or_else(|| Failure::new(format!("Source {src} not found")))?;
        if found.kind == FileKind::Directory {
            let follow = self.local_follow.unwrap_or(false);
            return RemoteTree { src, found, follow, to: &self.destination }.copy(cx);
        }
        let dest = cx.transfer_path(&self.destination.dest)?;
        if cx.check && dest.ends_with('/') && cx.host()?.stat(&dest)?.is_none() {
            return self.destination.make_folder(cx, &dest).map(|()| would_make(src, &dest));
        }
        self.deliver(cx, &Source::remote(src, &found))
    }

    /// `name` is the file's own name, or its path in a folder that is being copied.
    fn copy_staged(&self, cx: &Context<'_>, src: &str, name: Option<&str>) -> ModuleResult {
        let found = cx.host()?.inspect(src, Inspect { follow: true, ..NodeFile::WITH_CHECKSUM })?;
        let found = found.ok_or_else(|| Failure::new(format!("Source {src} not found")))?;
        let source = Source { modified: None, is_staged: true, ..Source::remote(src, &found) };
        self.verify(&source)?;
        let (mut dest, name) = (cx.path(&self.destination.dest)?, name.unwrap_or(base_name(src)));
        if dest.ends_with('/') {
            dest = join(parent(&join(&dest, name)), "");
        }
        let file = self.destination.locate(cx, dest, Some(base_name(name)))?;
        self.destination.deliver_to(cx, file, &source)
    }

    fn deliver(&self, cx: &Context<'_>, source: &Source<'_>) -> ModuleResult {
        self.verify(source)?;
        self.destination.deliver(cx, source)
    }

    fn verify(&self, source: &Source<'_>) -> Result<(), Failure> {
        if let Some(expected) = self.checksum.as_ref().filter(|sum| !sum.is_empty()) {
            let checksum = source.content.checksum()?;
            if checksum != *expected {
                let message = "Copied file does not match the expected checksum. Transfer failed.";
                let failure = Failure::new(message).with("checksum", checksum);
                return Err(failure.with("expected_checksum", expected));
            }
        }
        Ok(())
    }
}

impl Destination {
    pub fn deliver(&self, cx: &Context<'_>, source: &Source<'_>) -> ModuleResult {
        let file = self.locate(cx, cx.transfer_path(&self.dest)?, source.path.map(base_name))?;
        self.deliver_to(cx, file, source)
    }

    /// The file that `dest` means. Its folder is made if `dest` ends in a slash.
    pub fn locate(
        &self,
        cx: &Context<'_>,
        dest: String,
        name: Option<&str>,
    ) -> Result<NodeFile, Failure> {
        if dest.is_empty() {
            return Err(Failure::new("dest is required"));
        }
        let inside = join(&dest, name.unwrap_or("."));
        let how = if self.force { NodeFile::WITH_CHECKSUM } else { Inspect::default() };
        let [followed, itself, entry] = cx.host()?.ask([
            Request::Inspect { path: dest.clone(), how: NodeFile::FOLLOWING },
            Request::Inspect { path: dest.clone(), how },
            Request::Inspect { path: inside.clone(), how },
        ])?;
        let is_folder = followed.metadata()?.is_some_and(|it| it.kind == FileKind::Directory);
        if !is_folder && !dest.ends_with('/') {
            return Ok(NodeFile::new(dest, itself.metadata()?));
        }
        if name.is_none() {
            return Err(Failure::new("can not use content with a dir as dest"));
        }
        if !is_folder {
            self.make_folder(cx, parent(&inside))?;
        }
        Ok(NodeFile::new(inside, entry.metadata()?))
    }

    pub fn make_folder(&self, cx: &Context<'_>, path: &str) -> Result<(), Failure> {
        if cx.check {
            let above = Path::new(path).ancestors().map(|it| it.components().as_path());
            let above =
                above.map(|it| it.to_string_lossy().into_owned()).filter(|it| !it.is_empty());
            let found = NodeFile::inspect_all(cx, above.collect(), NodeFile::FOLLOWING)?;
            if let Some(file) = found.iter().find(|it| it.exists() && !it.is(FileKind::Directory)) {
                return Err(Failure::new(format!("{}: Not a directory", file.path)));
            }
        }
        let permissions = self.writing.permissions.with_mode(self.directory_mode.clone());
        NodeFile::new(path, None).make_directory(cx, &permissions)
    }

    pub fn deliver_to(
        &self,
        cx: &Context<'_>,
        mut file: NodeFile,
        source: &Source<'_>,
    ) -> ModuleResult {
        if cx.check && source.is_remote() {
            file.require_folder(cx)?;
        }
        let dest = file.path.clone();
        let Some(installed) = self.put(cx, &mut file, source)? else {
            let outcome = if source.is_remote() {
                file.outcome(cx, "dest").with("msg", EXISTS)
            } else {
                Outcome::unchanged().with("dest", file.path)
            };
            return Ok(outcome.with("src", source.path));
        };
        let diff = diff(cx, &dest, &file, source, installed.written);
        if installed.written && cx.check && !source.is_remote() {
            return Ok(file.bare_outcome(cx).with_some("diff", diff));
        }
        let path = file.path.clone();
        let outcome = file.outcome(cx, "dest").with("checksum", installed.checksum);
        let outcome = outcome.with_some("diff", diff).with_some("backup_file", installed.backup);
        Ok(if installed.written || source.is_remote() {
            outcome.with("src", source.path).with("md5sum", source.content.md5sum(cx)?)
        } else {
            outcome.with("path", path)
        })
    }

    /// Gives nothing if a file is there and `force` is off.
    pub fn put(
        &self,
        cx: &Context<'_>,
        file: &mut NodeFile,
        source: &Source<'_>,
    ) -> Result<Option<Installed>, Failure> {
        if self.follow && file.is(FileKind::Symlink) && file.leads_somewhere(cx)? {
            let target = cx.host()?.real_path(&file.path)?;
            *file = NodeFile::inspect(cx, &target, NodeFile::WITH_CHECKSUM)?;
        }
        if !self.force {
            if file.exists() && (!source.is_remote() || file.leads_somewhere(cx)?) {
                return Ok(None);
            }
            file.expected = Expected::Absent;
        }
        let permissions = self.permissions(cx, file, source)?;
        let writing = Writing { permissions, ..self.writing.clone() };
        file.new_time = source.modified;
        let had_changed = cx.changed();
        match file.install(cx, &source.content, &writing) {
            Err(Failure { cause: Cause::Outdated, .. }) => {
                cx.changed.set(had_changed);
                Ok(None)
            }
            installed => installed.map(Some),
        }
    }

    fn permissions(
        &self,
        cx: &Context<'_>,
        file: &NodeFile,
        source: &Source<'_>,
    ) -> Result<Permissions, Failure> {
        let asked = self.writing.permissions.for_source(source.mode);
        let Some(old) = &file.metadata else { return Ok(asked) };
        if matches!(asked.mode, Some(Mode::Bits(_)))
            || !source.is_remote()
            || source.is_staged
            || old.checksum == Some(source.content.checksum()?)
        {
            return Ok(asked);
        }
        let umask = cx.host()?.session()?.umask;
        let old_mode = if old.kind == FileKind::File { old.mode } else { 0o666 & !umask };
        let mode = overwritten_mode(old_mode, source.mode);
        if let Some(clauses) = &asked.mode {
            return Ok(asked.with_mode(Some(Mode::Bits(clauses.apply(mode, false, umask)))));
        }
        Ok(asked.with_mode((mode != old.mode).then_some(Mode::Bits(mode))))
    }
}

/// Ansible returns none for a copy within the node.
fn diff(
    cx: &Context<'_>,
    dest: &str,
    file: &NodeFile,
    source: &Source<'_>,
    written: bool,
) -> Option<Value> {
    if source.is_remote() {
        return None;
    }
    Some(match (cx.diff, written) {
        (false, _) => Vec::<Value>::new().into(),
        (true, false) => file.changes.of_path(&file.path).into(),
        (true, true) => {
            let mut content = file.changes.content.clone();
            let headers = [("before_header", dest), ("after_header", source.path.unwrap_or(dest))];
            for (key, header) in headers {
                if content.get(key).is_some() {
                    content.set(key, header);
                }
            }
            vec![content].into()
        }
    })
}

pub fn local_mode(path: &Path) -> u32 {
    path.metadata().map_or(0o644, |metadata| metadata.permissions().mode())
}
