//! Copies within the node, of a file or a whole folder.

use std::collections::HashSet;

use refit_event::Diff;
use refit_host::{Attributes, Command, FileKind, Inspect, ListedFile, Metadata, Request};
use refit_module::{Context, Failure, ModuleResult, Outcome};
use refit_value::Value;
use refit_value::bytes::from_text;

use super::copy::{Destination, Source};
use super::shared::path::{as_operand, base_name, join, parent};
use super::shared::{Content, Flags, Mode, NodeFile, Writing};

pub const EXISTS: &str = "file already exists";

/// Reads the names of folders, and gives each in `$1` the ACLs and extended attributes that it has in `$0`.
/// Only GNU tar can do that for a folder without its content.
const COPY_FOLDER_METADATA: &str = r#"tar --xattrs --version >/dev/null 2>&1 || exit 0
tar -C "$0" --xattrs --xattrs-include='*' --no-recursion --dereference --no-unquote --null -cf - -T - |
tar -C "$1" --xattrs --xattrs-include='*' --xattrs-exclude=security.selinux --no-same-owner -mxpf -"#;

impl<'a> Source<'a> {
    pub fn remote(path: &'a str, found: &Metadata) -> Self {
        let (size, checksum) = (found.size, found.checksum.clone());
        let content = Content::Remote { path: path.into(), size, checksum };
        Self {
            content,
            path: Some(path),
            mode: found.mode,
            modified: Some(found.modified),
            is_staged: false,
        }
    }
}

/// The mode of a file that is overwritten from within the node, if the task names none. Ansible gives it the
/// source's. So does this, unless that would let the group or others do more than they could.
pub fn overwritten_mode(old: u32, source: u32) -> u32 {
    let harmless = old | 0o700 | (old & 0o044) >> 2;
    if source & !harmless == 0 { source } else { old & (source | !0o066) }
}

/// All that check mode says of a copy into a folder that is still to be made.
pub fn would_make(src: &str, dest: &str) -> Outcome {
    let message = format!("dest directory {} would be created", dest.trim_end_matches('/'));
    Outcome::new(true).with("msg", message).with("src", src)
}

pub struct RemoteTree<'a> {
    pub src: &'a str,
    pub found: Metadata,
    pub follow: bool,
    pub to: &'a Destination,
}

impl RemoteTree<'_> {
    pub fn copy(&self, cx: &Context<'_>) -> ModuleResult {
        let (host, dest) = (cx.host()?, cx.path(&self.to.dest)?);
        let root = join(&dest, base_name(self.src));
        let is_new = host.stat(&join(&dest, "."))?.is_none();
        if !self.to.force {
            let old = NodeFile::through(cx, if is_new { &dest } else { &root }, None)?;
            if old.exists() {
                return Ok(old.outcome(cx, "dest").with("src", self.src).with("msg", EXISTS));
            }
        }
        if is_new && dest.ends_with('/') {
            self.to.make_folder(cx, &dest)?;
            if cx.check {
                return Ok(would_make(self.src, &dest));
            }
        } else if is_new {
            let mut folder = NodeFile::new(&dest, None);
            folder.require_folder(cx)?;
            if !self.src.ends_with('/') {
                folder.make_directory(cx, &self.to.writing.permissions.with_mode(None))?;
            }
        }
        let diffs = self.fill(cx, &root)?;
        // Each file keeps its mode, and `mode` is for the top folder, as in Ansible.
        let top = if is_new && !dest.ends_with('/') { &dest } else { &root };
        let mut folder = NodeFile::through(cx, top, None)?;
        folder.enforce(cx, &self.to.writing.permissions.for_source(self.found.mode))?;
        let outcome = Outcome { diffs, ..folder.outcome(cx, "dest") };
        Ok(outcome.with("src", self.src).with("checksum", Value::Null).with("md5sum", Value::Null))
    }

    /// The source's entries, the top folder first, each with what is in its place.
    fn survey(&self, cx: &Context<'_>, root: &str) -> Result<Vec<(ListedFile, NodeFile)>, Failure> {
        let how = Inspect { follow: self.follow, ..NodeFile::WITH_CHECKSUM };
        let mut entries = cx.host()?.list(self.src, u32::MAX, how)?;
        let metadata = self.found.clone();
        entries.insert(0, ListedFile { path: String::new(), metadata, unreadable: false });
        // The `.` looks through a link to a folder.
        let paths = entries.iter().map(|entry| match entry.metadata.kind {
            FileKind::Directory => join(&join(root, &entry.path), "."),
            _ => join(root, &entry.path),
        });
        let files = NodeFile::inspect_all(cx, paths.collect(), NodeFile::WITH_CHECKSUM)?;
        for (entry, file) in entries.iter().zip(&files) {
            let from = join(self.src, &entry.path);
            if entry.unreadable {
                return Err(Failure::new(format!("Source {from} not readable")));
            }
            if entry.metadata.kind != FileKind::Directory && file.is(FileKind::Directory) {
                let message = format!("cannot copy {from} over the folder {}", file.path);
                return Err(Failure::new(message));
            }
        }
        Ok(entries.into_iter().zip(files).collect())
    }

    fn fill(&self, cx: &Context<'_>, root: &str) -> Result<Vec<Diff>, Failure> {
        let ownership = self.to.writing.permissions.with_mode(None);
        let permissions = ownership.with_mode(Some(Mode::Preserve));
        let preserving = Destination {
            dest: String::new(),
            directory_mode: None,
            writing: Writing { permissions, ..self.to.writing.clone() },
            ..*self.to
        };
        let (mut made, mut new_folders, mut diffs) = (Vec::new(), HashSet::new(), Vec::new());
        let filled = self.survey(cx, root)?.into_iter().try_for_each(|(entry, mut file)| {
            // As in Ansible, only what is in a new folder keeps its time.
            let is_in_new = new_folders.contains(parent(&format!("./{}", entry.path)));
            let modified = is_in_new.then_some(entry.metadata.modified);
            match (entry.metadata.kind, entry.metadata.link_target.clone()) {
                (FileKind::Directory, _) if file.exists() => drop(file.enforce(cx, &ownership)?),
                (FileKind::Directory, _) => {
                    // It is private until it has its ACL, without which its mode may grant more.
                    let private = ownership.with_mode(Mode::parse("u+rwx,go-rwx"));
                    let path = join(root, &entry.path);
                    NodeFile::new(path.trim_end_matches('/'), None).make_directory(cx, &private)?;
                    new_folders
                        .insert(format!("./{}", entry.path).trim_end_matches('/').to_owned());
                    made.push(entry);
                }
                (FileKind::Symlink, Some(target)) => {
                    file.point_to(cx, target)?;
                    file.enforce(cx, &ownership.for_link())?;
                    if modified.is_some() {
                        let attributes = Attributes { modified, ..Attributes::default() };
                        let path = file.path.clone();
                        file.change(
                            cx,
                            Request::SetAttributes { path, attributes, follow: false },
                        )?;
                    }
                }
                _ => {
                    let from = join(self.src, &entry.path);
                    let source = Source { modified, ..Source::remote(&from, &entry.metadata) };
                    // Ansible writes these in place, so they keep their flags.
                    let is_replaced = file.is(FileKind::File)
                        && file.checksum() != entry.metadata.checksum.as_deref();
                    let flags = is_replaced.then(|| Flags::of(cx, &file.path)).transpose()?;
                    preserving.put(cx, &mut file, &source)?;
                    flags.map_or(Ok(()), |flags| flags.give_to(cx, &file.path))?;
                    diffs.append(&mut file.diffs);
                }
            }
            Ok::<_, Failure>(())
        });
        // Also after a failure, since the next run would find these folders and leave them as they are.
        let finished = if made.is_empty() { Ok(()) } else { self.finish(cx, root, &made) };
        filled.and(finished).map(|()| diffs)
    }

    /// Gives the folders that were made the metadata of their sources.
    fn finish(&self, cx: &Context<'_>, root: &str, made: &[ListedFile]) -> Result<(), Failure> {
        cx.change(|| {
            let (from, to) = (as_operand(self.src), as_operand(root));
            let mut command = Command::new(["sh", "-c", COPY_FOLDER_METADATA, &from, &to]);
            let names = made.iter().map(|folder| format!("./{}\0", folder.path));
            command.stdin = from_text(&names.collect::<Vec<_>>().concat());
            cx.query(command)?.or_fail("cannot copy the ACLs of the folders")?;
            let host = cx.host()?;
            let requests = made.iter().rev().map(|ListedFile { path, metadata, .. }| {
                let (mode, modified) = (Some(metadata.mode), Some(metadata.modified));
                let attributes = Attributes { mode, modified, ..Attributes::default() };
                Request::SetAttributes { path: join(root, path), attributes, follow: false }
            });
            host.batch(requests.collect())?.into_iter().try_for_each(|answer| Ok(answer.done()?))
        })?;
        Ok(())
    }
}
