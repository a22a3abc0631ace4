use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::copy_tree::Tree;
use super::shared::path::{base_name, join, parent};
use super::shared::{Content, Mode, NodeFile, Writing, md5};
use crate::host::{Expected, FileKind, Inspect, Request};
use crate::modules::{Cause, Context, Failure, Module, ModuleResult, Outcome, Params};
use crate::template::JsonStyle;
use crate::value::Value;
use crate::value::bytes::from_text;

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
    /// The mode of the folders that are made.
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
}

register!(CopyFile);

impl Module for CopyFile {
    const NAMES: &[&str] = &["ansible.builtin.copy"];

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
                self.deliver(cx, Source { content, path: None, mode: 0o600 })
            }
        }
    }
}

impl CopyFile {
    fn copy_local(&self, cx: &Context<'_>, src: &str) -> ModuleResult {
        let path = cx.templar.find_file("files", src)?;
        if path.is_dir() {
            let tree = Tree::local(&path, self.local_follow.unwrap_or(true), self.decrypt)?;
            return tree.copy(cx, src, &self.destination);
        }
        let content = Content::of_local(cx, &path, self.decrypt)?;
        let source =
            Source { content, path: Some(&path.to_string_lossy()), mode: local_mode(&path) };
        self.deliver(cx, source)
    }

    fn copy_remote(&self, cx: &Context<'_>, src: &str) -> ModuleResult {
        let found = cx.host()?.inspect(src, Inspect { follow: true, ..NodeFile::WITH_CHECKSUM })?;
        let found = found.ok_or_else(|| Failure::new(format!("Source {src} not found")))?;
        if found.kind == FileKind::Directory {
            let tree = Tree::remote(cx, src, self.local_follow.unwrap_or(false))?;
            return tree.copy(cx, src, &self.destination);
        }
        let content =
            Content::Remote { path: src.into(), size: found.size, checksum: found.checksum };
        self.deliver(cx, Source { content, path: Some(src), mode: found.mode })
    }

    fn deliver(&self, cx: &Context<'_>, source: Source<'_>) -> ModuleResult {
        if let Some(expected) = self.checksum.as_ref().filter(|sum| !sum.is_empty()) {
            let checksum = source.content.checksum()?;
            if checksum != *expected {
                let message = "Copied file does not match the expected checksum. Transfer failed.";
                let failure = Failure::new(message).with("checksum", checksum);
                return Err(failure.with("expected_checksum", expected));
            }
        }
        self.destination.deliver(cx, source)
    }
}

impl Destination {
    pub fn deliver(&self, cx: &Context<'_>, source: Source<'_>) -> ModuleResult {
        let file = self.locate(cx, source.path.map(base_name))?;
        self.deliver_to(cx, file, source)
    }

    /// The file that `dest` means. Its folder is made if `dest` ends in a slash.
    fn locate(&self, cx: &Context<'_>, name: Option<&str>) -> Result<NodeFile, Failure> {
        let dest = cx.path(&self.dest)?;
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
        let permissions = self.writing.permissions.with_mode(self.directory_mode.clone());
        NodeFile::new(path, None).make_directory(cx, &permissions)
    }

    pub fn deliver_to(&self, cx: &Context<'_>, file: NodeFile, source: Source<'_>) -> ModuleResult {
        let is_remote = matches!(source.content, Content::Remote { .. });
        // As in Ansible, content from the jump host replaces a link that leads nowhere.
        let follows = self.follow
            && file.is(FileKind::Symlink)
            && (is_remote || cx.host()?.stat(&file.path)?.is_some());
        let mut file = if follows { file.resolved(cx, NodeFile::WITH_CHECKSUM)? } else { file };
        let kept = |path| Ok(Outcome::unchanged().with("dest", path).with("src", source.path));
        if !self.force {
            if file.exists() {
                return kept(file.path);
            }
            file.expected = Expected::Absent;
        }
        let permissions = self.writing.permissions.for_source(source.mode);
        let writing = Writing { permissions, ..self.writing.clone() };
        let had_changed = cx.changed();
        let installed = match file.install(cx, &source.content, &writing) {
            Err(Failure { cause: Cause::Outdated, .. }) => {
                cx.changed.set(had_changed);
                return kept(file.path);
            }
            installed => installed?,
        };
        if installed.written && cx.check && !is_remote {
            return Ok(file.bare_outcome(cx));
        }
        let path = file.path.clone();
        let mut outcome = file.outcome(cx, "dest").with("checksum", installed.checksum);
        if let Some(backup) = installed.backup {
            outcome = outcome.with("backup_file", backup);
        }
        Ok(if installed.written || is_remote {
            outcome.with("src", source.path).with("md5sum", source.content.bytes().map(md5))
        } else {
            outcome.with("path", path)
        })
    }
}

pub fn local_mode(path: &Path) -> u32 {
    path.metadata().map_or(0o644, |metadata| metadata.permissions().mode())
}
