//! A file on the node that is read whole, edited here, and written back.

use refit_host::{
    Attributes, ErrorKind, Expected, FileKind, Inspect, Metadata, NewContent, Replacement, Request,
};
use refit_module::{Cause, Context, EditedFile, Failure};
use refit_value::encoding::Encoding;
use refit_value::{Map, Value};

use super::path::parent;
use super::text::{decode, encode};
use super::{Content, NodeFile, Permissions, Writing, atomically, sha1, text_diff};

pub struct TextFile {
    /// What the path leads to, through any links.
    pub file: NodeFile,
    /// Empty if there is no file.
    pub text: String,
    /// The text as it was found, in diff mode.
    pub original: String,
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
    /// The result's `msg`: what the edit did, and whether the permissions changed too.
    pub fn message(&self, edit: &str) -> String {
        let permissions = "ownership, perms or SE linux context changed";
        match (edit, self.permissions_changed) {
            (_, false) => edit.into(),
            ("", true) => permissions.into(),
            (_, true) => format!("{edit} and {permissions}"),
        }
    }
}

fn not_regular(path: &str) -> Failure {
    Failure::new(format!("Path {path} is not a regular file"))
}

impl TextFile {
    /// Reads the file and calls `edit`. If `save` or `remove` finds that someone else has changed the file
    /// meanwhile, it is read again and `edit` is called again. So `edit` must be safe to repeat until one
    /// of those succeeds, and must not edit another file.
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
        let [own, metadata, real_path, start] = host.ask([
            Request::Inspect { path: path.into(), how: Inspect::default() },
            Request::Inspect { path: path.into(), how: NodeFile::FOLLOWING },
            Request::RealPath { path: path.into() },
            Request::Read { path: path.into(), offset: 0 },
        ])?;
        let mut file = NodeFile::new(real_path.path()?, metadata.metadata()?);
        file.link = own.metadata()?.filter(|own| own.kind == FileKind::Symlink);
        path.clone_into(&mut file.named);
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
            // A masked unit is a link to /dev/null. Only an edit that would change it is refused.
            Some(FileKind::CharacterDevice) if file.link.is_some() => Vec::new(),
            Some(_) => return Err(not_regular(path)),
        };
        file.expected = if file.exists() { Expected::Sha1(sha1(&bytes)) } else { Expected::Absent };
        let text = decode(path, &bytes, encoding)?;
        let original = if cx.diff { text.clone() } else { String::new() };
        Ok(Self { file, text, original, encoding, accumulates: false })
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
        if self.file.is(FileKind::CharacterDevice) {
            return text
                .is_empty()
                .then(Saved::default)
                .ok_or_else(|| not_regular(&self.file.named));
        }
        if self.file.exists() && (text == self.text || self.has_own_edit(cx)?) {
            let permissions_changed = self.file.enforce(cx, &how.permissions)?;
            return Ok(Saved { backup: self.file.earlier_backup(cx)?, permissions_changed });
        }
        let bytes = encode(text, self.encoding)?;
        if cx.diff {
            self.file.note_lines(&encode(&self.text, self.encoding)?, &bytes);
        }
        let before = self.file.metadata.clone();
        if !self.file.exists() && !cx.check {
            let mut folder = NodeFile::new(parent(&self.file.path), None);
            folder.make_directory(cx, &Permissions::default())?;
        }
        let backup = self.write(cx, text, bytes, how)?;
        text.clone_into(&mut self.text);
        if cx.check {
            self.file.enforce(cx, &how.permissions)?;
        } else if how.permissions.is_given()
            && let Some(before) = before.map_or_else(|| self.as_if_plain(cx), |it| Ok(Some(it)))?
        {
            self.file.note_attributes(cx, &before, how.permissions.difference(cx, &before)?);
        }
        Ok(Saved { backup, permissions_changed: !self.file.changes.is_empty() })
    }

    /// The new file as it would be had the task asked for no permissions.
    fn as_if_plain(&self, cx: &Context<'_>) -> Result<Option<Metadata>, Failure> {
        let host = cx.host()?;
        let session = host.session()?;
        let folder = host.stat(parent(&self.file.path))?.filter(|it| it.mode & 0o2000 != 0);
        Ok(self.file.metadata.clone().map(|file| Metadata {
            mode: 0o666 & !session.umask,
            uid: session.uid,
            gid: folder.map_or(session.gid, |folder| folder.gid),
            owner: None,
            group: None,
            ..file
        }))
    }

    /// The content's part of a result's `diff`. It is blank outside diff mode.
    pub fn content_diff(&self, cx: &Context<'_>, before: &str, after: &str) -> Map {
        let subject = format!("{} (content)", self.file.named);
        if cx.diff { text_diff(&subject, before, after) } else { text_diff(&subject, "", "") }
    }

    /// The `diff` of the modules that edit lines.
    pub fn diff(&self, cx: &Context<'_>) -> Value {
        let content = self.content_diff(cx, &self.original, &self.text);
        if cx.check && !self.file.exists() {
            return content.into();
        }
        vec![content, self.file.changes.of_attributes(&self.file.named)].into()
    }

    fn has_own_edit(&self, cx: &Context<'_>) -> Result<bool, Failure> {
        cx.journal.finds_edit(&self.found(cx)?)
    }

    fn write(
        &mut self,
        cx: &Context<'_>,
        text: &str,
        bytes: Vec<u8>,
        how: &Writing,
    ) -> Result<Option<String>, Failure> {
        if !cx.check {
            cx.journal.begin_edit(&self.found(cx)?, text.as_bytes(), self.accumulates)?;
        }
        let written = self.file.write(cx, &Content::Bytes(bytes), how);
        match &written {
            Ok(_) => cx.journal.end_edit(true)?,
            Err(Failure { cause: Cause::Outdated, .. }) => cx.journal.end_edit(false)?,
            // Any other failure may have come after the write.
            Err(_) => {}
        }
        written
    }

    fn found(&self, cx: &Context<'_>) -> Result<EditedFile<'_>, Failure> {
        let session = cx.host()?.session()?;
        // Containers share a boot id, and may share a name.
        let device = self.file.metadata.as_ref().map_or(0, |file| file.device);
        let machine = format!("{} {} {device}", session.boot_id, session.uname.node);
        Ok(EditedFile { path: &self.file.path, machine, content: self.text.as_bytes(), call: None })
    }

    pub fn remove(&mut self, cx: &Context<'_>) -> Result<(), Failure> {
        if !self.file.exists() {
            return Ok(());
        }
        if self.file.is(FileKind::CharacterDevice) {
            return Err(not_regular(&self.file.named));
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
