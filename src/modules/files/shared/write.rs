//! The one way that a file gets new content: staged, validated, backed up, then put in place.

use std::io::Read;

use super::path::{as_operand, parent};
use super::{Content, NodeFile, Permissions};
use crate::event::Diff;
use crate::host::{Attributes, Command, FileKind, HostError, Request, quote};
use crate::modules::{Context, Failure, Params};

/// The largest file whose lines `--diff` shows.
const DIFF_LIMIT: u64 = 104_448;

#[derive(Params, Clone, Default)]
pub struct Writing {
    /// Keep the old content in a file with a timestamp in its name.
    pub backup: bool,
    /// A command that must accept the new content first. `%s` stands for the file.
    pub validate: Option<String>,
    #[param(flatten)]
    pub permissions: Permissions,
}

impl From<Permissions> for Writing {
    fn from(permissions: Permissions) -> Self {
        Self { permissions, ..Self::default() }
    }
}

impl NodeFile {
    /// Writes `content` unless the file has it already, and enforces the permissions.
    /// The file was inspected [`Self::WITH_CHECKSUM`].
    pub fn install(
        &mut self,
        cx: &Context<'_>,
        content: &Content,
        writing: &Writing,
    ) -> Result<Installed, Failure> {
        let might_match = self.metadata.as_ref().is_some_and(|old| old.size == content.size());
        let known = match content {
            Content::Local { .. } if !might_match => None,
            _ => Some(content.checksum()?),
        };
        if let Some(checksum) = known.clone().filter(|sum| self.checksum() == Some(sum)) {
            self.enforce(cx, &writing.permissions)?;
            return Ok(Installed { checksum, written: false, backup: None });
        }
        if cx.diff {
            self.note_content(cx, content)?;
        }
        let Some(checksum) = known else {
            // A large file that must be sent anyway is hashed while it travels.
            return std::thread::scope(|scope| {
                let hashing = scope.spawn(|| content.checksum());
                let backup = self.write(cx, content, writing)?;
                let checksum = hashing.join().unwrap_or_else(|p| std::panic::resume_unwind(p))?;
                Ok(Installed { checksum, written: true, backup })
            });
        };
        let backup = self.write(cx, content, writing).map_err(|e| e.with("checksum", &checksum))?;
        Ok(Installed { checksum, written: true, backup })
    }

    /// Replaces the content, and gives the path of the backup if one was made.
    pub fn write(
        &mut self,
        cx: &Context<'_>,
        content: &Content,
        writing: &Writing,
    ) -> Result<Option<String>, Failure> {
        Ok(cx.change(|| self.replace(cx, content, writing))?.flatten())
    }

    fn replace(
        &mut self,
        cx: &Context<'_>,
        content: &Content,
        writing: &Writing,
    ) -> Result<Option<String>, Failure> {
        let (host, path) = (cx.host()?, self.path.clone());
        let old = self.metadata.as_ref().filter(|old| old.kind == FileKind::File);
        let attributes = match old {
            Some(old) => writing.permissions.difference(cx, old)?,
            None => writing.permissions.for_new(cx, false)?,
        };
        let wants_backup = writing.backup && old.is_some();
        let validate = writing.validate.as_deref().filter(|command| !command.is_empty());
        let request = match (content, validate) {
            (Content::Bytes(data), None) if data.len() <= Content::SMALL => {
                Request::Write { path, data: data.clone(), attributes }
            }
            _ => {
                let staged =
                    content.stage(&*host, &path).map_err(|e| self.explain(cx, e.into()))?;
                if let Some(command) = validate {
                    let verdict = run_validation(cx, command, &staged, attributes);
                    verdict.inspect_err(|_| drop(host.remove(&staged, false)))?;
                }
                Request::Commit { staged, path, attributes }
            }
        };
        let backup = wants_backup.then(|| self.back_up(cx)).transpose().inspect_err(|_| {
            if let Request::Commit { staged, .. } = &request {
                drop(host.remove(staged, false));
            }
        })?;
        match self.change(cx, request) {
            Err(_) if writing.permissions.unsafe_writes && self.exists() => {
                self.write_in_place(cx, content)?;
                self.enforce(cx, &writing.permissions)?;
            }
            Err(failure) => return Err(self.explain(cx, failure)),
            Ok(()) => writing.permissions.labels.enforce(cx, &self.path)?,
        }
        Ok(backup)
    }

    fn write_in_place(&mut self, cx: &Context<'_>, content: &Content) -> Result<(), Failure> {
        let host = cx.host()?;
        let mut command = Command::new(["sh", "-c", r#"cat >"$0""#, &as_operand(&self.path)]);
        content.reader(&*host)?.read_to_end(&mut command.stdin).map_err(HostError::from)?;
        cx.run(command)?.or_fail("could not write in place")?;
        self.metadata = host.lstat(&self.path)?;
        Ok(())
    }

    /// Blames the folder, where it is the reason that a write failed.
    fn explain(&self, cx: &Context<'_>, failure: Failure) -> Failure {
        let folder = parent(&self.path);
        match Self::inspect(cx, folder, Self::FOLLOWING).map(|folder| folder.metadata) {
            Ok(None) => Failure::new(format!("Destination directory {folder} does not exist")),
            Ok(Some(metadata)) if !metadata.access.write => {
                Failure::new(format!("Destination {folder} not writable"))
            }
            _ => failure,
        }
    }

    pub fn back_up(&self, cx: &Context<'_>) -> Result<String, Failure> {
        let time = chrono::Local::now().format("%Y-%m-%d@%H:%M:%S");
        let backup = format!("{}.{}.{time}~", self.path, fastrand::u32(1000..4_000_000));
        cx.host()?.copy(&self.path, &backup, Attributes::default())?;
        Ok(backup)
    }

    fn note_content(&mut self, cx: &Context<'_>, content: &Content) -> Result<(), Failure> {
        let host = cx.host()?;
        let old_size = self.metadata.as_ref().map_or(0, |old| old.size);
        if old_size.max(content.size()) > DIFF_LIMIT {
            let sizes = [old_size, content.size()].map(|size| format!("{size} bytes, not shown"));
            self.note(cx, "content", &format!("old, {}", sizes[0]), &format!("new, {}", sizes[1]));
            return Ok(());
        }
        let before = if self.checksum().is_some() { host.read(&self.path)? } else { Vec::new() };
        let mut after = Vec::new();
        content.reader(&*host)?.read_to_end(&mut after).map_err(HostError::from)?;
        self.note_lines(&before, &after);
        Ok(())
    }

    pub fn note_lines(&mut self, before: &[u8], after: &[u8]) {
        let [before, after] = [("old", before), ("new", after)].map(|(age, bytes)| {
            if bytes.contains(&0) {
                format!("{age} binary content, not shown\n")
            } else {
                String::from_utf8_lossy(bytes).into_owned()
            }
        });
        self.diffs.push(Diff { subject: self.path.clone(), before, after });
    }
}

pub struct Installed {
    pub checksum: String,
    /// Whether the content differed.
    pub written: bool,
    pub backup: Option<String>,
}

fn run_validation(
    cx: &Context<'_>,
    command: &str,
    staged: &str,
    attributes: Attributes,
) -> Result<(), Failure> {
    let words = shlex::split(command).filter(|_| command.contains("%s"));
    let words =
        words.ok_or_else(|| Failure::new(format!("validate must contain %s: {command}")))?;
    let host = cx.host()?;
    // Programs such as visudo judge the owner and mode too.
    host.set_attributes(staged, attributes, false)?;
    let staged = as_operand(staged);
    let quoted = quote(&staged);
    let mut argv = Vec::new();
    for word in words {
        // A word with a space in it is a script for some shell.
        let path: &str = if word.contains(' ') { &quoted } else { &staged };
        let word = if word.contains(' ') { word } else { host.expand_path(&word)? };
        argv.push(
            word.split("%%").map(|part| part.replace("%s", path)).collect::<Vec<_>>().join("%"),
        );
    }
    let ran = cx.run(Command::new(argv))?;
    if ran.exit.success() {
        return Ok(());
    }
    let mut values = ran.values();
    values.take("rc");
    Err(Failure::new("failed to validate").with("exit_status", ran.exit.rc()).with_all(values))
}
