//! A file on the node that is read whole, edited here, and written back.

use super::path::parent;
use super::{Content, Encoding, NodeFile, Permissions, Writing, atomically, sha1};
use crate::host::{Attributes, ErrorKind, Expected, FileKind, NewContent, Replacement, Request};
use crate::modules::{Cause, Context, Failure, Found};

pub struct TextFile {
    /// What the path leads to, through any links.
    pub file: NodeFile,
    /// Empty if there is no file.
    pub text: String,
    encoding: Encoding,
    /// Whether the edit would change its own result.
    accumulates: bool,
}

#[derive(Default)]
pub struct Saved {
    pub backup: Option<String>,
    permissions_changed: bool,
}

impl Saved {
    /// Adds the news of changed permissions to that of the edit.
    pub fn message(&self, edit: &str) -> String {
        let permissions = "ownership, perms or SE linux context changed";
        match (edit, self.permissions_changed) {
            (_, false) => edit.into(),
            ("", true) => permissions.into(),
            (_, true) => format!("{edit} and {permissions}"),
        }
    }
}

impl TextFile {
    /// Calls `edit` with the file, and again with a fresh one if `save` or `remove` finds that it has changed. So until
    /// those succeed, `edit` does only what can be done again. It edits no other file.
    pub fn edit<T>(
        cx: &Context<'_>,
        path: &str,
        edit: impl FnMut(Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        Self::edit_as(cx, path, Encoding::Utf8, edit)
    }

    pub fn edit_as<T>(
        cx: &Context<'_>,
        path: &str,
        encoding: Encoding,
        edit: impl FnMut(Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        atomically(cx, || Self::open(cx, path, encoding), |it| it.file.path.clone(), edit)
    }

    fn open(cx: &Context<'_>, path: &str, encoding: Encoding) -> Result<Self, Failure> {
        let host = cx.host()?;
        let [metadata, real_path, start] = host.ask([
            Request::Inspect { path: path.into(), how: NodeFile::FOLLOWING },
            Request::RealPath { path: path.into() },
            Request::Read { path: path.into(), offset: 0 },
        ])?;
        let mut file = NodeFile::new(real_path.path()?, metadata.metadata()?);
        let bytes = match file.metadata.as_ref().map(|metadata| metadata.kind) {
            None => Vec::new(),
            Some(FileKind::File) => match host.finish_read(path, start) {
                // It was removed between the two requests.
                Err(error) if error.kind() == Some(ErrorKind::NotFound) => {
                    file.metadata = None;
                    Vec::new()
                }
                read => read?,
            },
            Some(FileKind::Directory) => {
                return Err(Failure::new(format!("Path {path} is a directory !")).with("rc", 256));
            }
            Some(_) => return Err(Failure::new(format!("Path {path} is not a regular file"))),
        };
        file.expected = if file.exists() { Expected::Sha1(sha1(&bytes)) } else { Expected::Absent };
        Ok(Self { file, text: encoding.decode(&bytes), encoding, accumulates: false })
    }

    /// Fails with `message` unless the file exists.
    pub fn require(&self, message: String) -> Result<(), Failure> {
        if self.file.exists() { Ok(()) } else { Err(Failure::new(message).with("rc", 257)) }
    }

    /// For an edit that may not be idempotent: `again` says whether it would change `text` too.
    /// A resumed run then takes more care not to repeat it.
    pub fn try_twice(&mut self, text: &str, again: impl FnOnce() -> Result<bool, Failure>) {
        self.accumulates = text != self.text && again().unwrap_or(true);
    }

    /// Writes `text` if it is new, making the file and its folders if need be, and enforces the permissions.
    pub fn save(&mut self, cx: &Context<'_>, text: &str, how: &Writing) -> Result<Saved, Failure> {
        if self.file.exists() && (text == self.text || self.has_own_edit(cx)?) {
            let permissions_changed = self.file.enforce(cx, &how.permissions)?;
            return Ok(Saved { backup: self.file.earlier_backup(cx)?, permissions_changed });
        }
        let bytes = self.encoding.encode(text)?;
        if cx.diff {
            self.file.note_lines(&self.encoding.encode(&self.text)?, &bytes);
        }
        let session = cx.host()?.session()?;
        let ownership = |file: &NodeFile| {
            let fresh = (0o666 & !session.umask, session.uid, session.gid);
            file.metadata.as_ref().map_or(fresh, |it| (it.mode, it.uid, it.gid))
        };
        let before = ownership(&self.file);
        if !self.file.exists() && !cx.check {
            let mut folder = NodeFile::new(parent(&self.file.path), None);
            folder.make_directory(cx, &Permissions::default())?;
        }
        let backup = self.write(cx, text, bytes, how)?;
        text.clone_into(&mut self.text);
        let would_change = cx.check && self.file.enforce(cx, &how.permissions)?;
        Ok(Saved { backup, permissions_changed: would_change || ownership(&self.file) != before })
    }

    fn has_own_edit(&self, cx: &Context<'_>) -> Result<bool, Failure> {
        cx.engine.finds_edit(&self.found(cx)?)
    }

    fn write(
        &mut self,
        cx: &Context<'_>,
        text: &str,
        bytes: Vec<u8>,
        how: &Writing,
    ) -> Result<Option<String>, Failure> {
        if !cx.check {
            cx.engine.begin_edit(&self.found(cx)?, text.as_bytes(), self.accumulates)?;
        }
        let written = self.file.write(cx, &Content::Bytes(bytes), how);
        match &written {
            Ok(_) => cx.engine.end_edit(true)?,
            Err(Failure { cause: Cause::Outdated, .. }) => cx.engine.end_edit(false)?,
            // Any other failure may have come after the write.
            Err(_) => {}
        }
        written
    }

    fn found(&self, cx: &Context<'_>) -> Result<Found<'_>, Failure> {
        let session = cx.host()?.session()?;
        // Containers share a boot id, and may share a name.
        let device = self.file.metadata.as_ref().map_or(0, |file| file.device);
        let machine = format!("{} {} {device}", session.boot_id, session.uname.node);
        Ok(Found { path: &self.file.path, machine, content: self.text.as_bytes() })
    }

    pub fn remove(&mut self, cx: &Context<'_>) -> Result<(), Failure> {
        if !self.file.exists() {
            return Ok(());
        }
        if cx.diff {
            self.file.note_lines(self.text.as_bytes(), &[]);
        }
        let removal = Replacement {
            expected: self.file.expected.clone(),
            ..Replacement::new(&self.file.path, NewContent::Nothing, Attributes::default())
        };
        self.file.change(cx, Request::Replace(Box::new(removal)))
    }
}
