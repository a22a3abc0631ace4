//! The one way that a file gets new content: staged, validated, backed up, then put in place.

use std::io::Read;

use refit_event::Diff;
use refit_host::{
    Attributes, Command, ErrorKind, FileKind, HostError, Inspect, NewContent, Replacement, Request,
    quote,
};
use refit_module::{Cause, Context, Failure, Params, Ran};
use refit_value::Value;

use super::path::{as_operand, base_name, join, parent};
use super::{Content, NodeFile, Permissions};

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
            return Ok(Installed { checksum, written: false, backup: self.earlier_backup(cx)? });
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
        let (host, permissions) = (cx.host()?, &writing.permissions);
        let how = self.replacement(cx, content, permissions)?;
        let wants_backup = writing.backup && self.content_size(cx)?.is_some();
        let (mut backup, mut doubt) = (None, None);
        let mut written = host.staging(|| {
            let content = self.prepare(cx, content, writing, &how)?;
            if wants_backup && backup.is_none() {
                backup = Some(self.back_up(cx).inspect_err(|_| {
                    if let NewContent::Staged(staged) = &content {
                        drop(host.remove(staged, false));
                    }
                })?);
            }
            let request = Request::Replace(Box::new(Replacement { content, ..how.clone() }));
            self.change(cx, request).map_err(|failure| match failure.cause {
                Cause::Failed => self.explain(cx, failure),
                Cause::Unknown => {
                    doubt = Some(failure.message.clone());
                    failure
                }
                _ => failure,
            })
        });
        if matches!(written, Err(Failure { cause: Cause::Outdated, .. })) {
            if let Some(doubt) = doubt {
                written = self.confirm(cx, content, doubt);
            } else if let Some(backup) = &backup {
                self.discard_backup(cx, backup)?;
            }
        }
        written?;
        if self.path == self.named && !how.unsafe_writes {
            self.link = None;
        }
        if how.unsafe_writes {
            // A write in place sets no owner or mode.
            self.enforce(cx, permissions)?;
        } else {
            permissions.labels.enforce(cx, &self.path, &mut self.changes)?;
        }
        Ok(backup)
    }

    /// All of the request but its content.
    fn replacement(
        &self,
        cx: &Context<'_>,
        content: &Content,
        permissions: &Permissions,
    ) -> Result<Replacement, Failure> {
        let old = self.metadata.as_ref().filter(|old| old.kind == FileKind::File);
        let attributes = match old {
            Some(old) => {
                let difference = permissions.difference(cx, old)?;
                // The node may narrow a mode that nobody asked for.
                let unchanged = permissions.mode.is_some().then_some(old.mode);
                Attributes { mode: difference.mode.or(unchanged), ..difference }
            }
            None => permissions.for_new(cx, false)?,
        };
        let attributes = Attributes { modified: self.new_time, ..attributes };
        Ok(Replacement {
            expected: self.expected.clone(),
            source: match content {
                Content::Remote { path, .. } => Some(path.clone()),
                _ => None,
            },
            through_link: old.is_some(),
            unsafe_writes: old.is_some() && allows_unsafe_writes(cx, permissions)?,
            ..Replacement::new(&self.path, NewContent::Nothing, attributes)
        })
    }

    /// Stages and validates the content, unless it can simply go with the request.
    fn prepare(
        &mut self,
        cx: &Context<'_>,
        content: &Content,
        writing: &Writing,
        how: &Replacement,
    ) -> Result<NewContent, Failure> {
        let validate = writing.validate.as_deref().filter(|command| !command.is_empty());
        if let (Content::Bytes(data), None, false) = (content, validate, how.unsafe_writes)
            && data.len() <= Content::SMALL
        {
            return Ok(NewContent::Bytes(data.clone()));
        }
        let host = cx.host()?;
        let staged = match content.stage(&*host, &self.path) {
            Err(error) if how.unsafe_writes && is_read_only(&error) => {
                content.stage(&*host, &join(&host.session()?.folder, base_name(&self.path)))?
            }
            Err(error @ HostError::File(_)) => return Err(self.explain(cx, error.into())),
            staged => staged?,
        };
        if let Some(command) = validate {
            let verdict = run_validation(cx, command, &staged, how.attributes);
            self.validation = Some(verdict.inspect_err(|_| drop(host.remove(&staged, false)))?);
        }
        Ok(NewContent::Staged(staged))
    }

    /// The answer to a write was lost, and the file has changed. Unless that was this write's doing, making the edit
    /// again might make it twice.
    fn confirm(
        &mut self,
        cx: &Context<'_>,
        content: &Content,
        doubt: String,
    ) -> Result<(), Failure> {
        self.metadata =
            cx.host()?.inspect(&self.path, Inspect { follow: true, ..Self::WITH_CHECKSUM })?;
        if self.checksum() == Some(&content.checksum()?) {
            return Ok(());
        }
        Err(Failure::caused_by(Cause::Unknown, doubt))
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

    /// The size of the regular file that is there, or that a link there leads to.
    fn content_size(&self, cx: &Context<'_>) -> Result<Option<u64>, Failure> {
        let is_link = self.is(FileKind::Symlink);
        let found = if is_link { cx.host()?.stat(&self.path)? } else { self.metadata.clone() };
        Ok(found.filter(|it| it.kind == FileKind::File).map(|it| it.size))
    }

    fn note_content(&mut self, cx: &Context<'_>, content: &Content) -> Result<(), Failure> {
        // A link that cannot be followed has nothing to show, and can still be replaced.
        let (host, old_size) = (cx.host()?, self.content_size(cx).ok().flatten().unwrap_or(0));
        let is_readable = self.metadata.as_ref().is_some_and(|old| old.access.read);
        let before = match old_size {
            1..=DIFF_LIMIT if is_readable => Some(host.read(&self.path)?),
            0..=DIFF_LIMIT => Some(Vec::new()),
            _ => None,
        };
        let mut after = (content.size() <= DIFF_LIMIT).then(Vec::new);
        if let Some(after) = &mut after {
            content.reader(&*host)?.read_to_end(after).map_err(HostError::from)?;
        }
        let has_old = self.leads_somewhere(cx).unwrap_or(false);
        let diff = &mut self.changes.content;
        for (side, end, bytes) in [("before", "dst", &before), ("after", "src", &after)] {
            match bytes {
                None => diff.set(format!("{end}_larger"), DIFF_LIMIT),
                Some(bytes) if bytes.contains(&0) => diff.set(format!("{end}_binary"), 1),
                Some(bytes) => {
                    diff.set(side, String::from_utf8_lossy(bytes).as_ref());
                    if has_old || side == "after" {
                        diff.set(format!("{side}_header"), &self.named);
                    }
                }
            }
        }
        if let (Some(before), Some(after)) = (before, after) {
            self.note_lines(&before, &after);
        } else {
            let [before, after] = [("old", old_size), ("new", content.size())]
                .map(|(age, size)| format!("content: {age}, {size} bytes, not shown\n"));
            self.diffs.push(Diff { subject: self.path.clone(), before, after, ..Diff::default() });
        }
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
        self.diffs.push(Diff { subject: self.path.clone(), before, after, ..Diff::default() });
    }
}

pub struct Installed {
    pub checksum: String,
    /// Whether the content differed.
    pub written: bool,
    pub backup: Option<String>,
}

fn allows_unsafe_writes(cx: &Context<'_>, permissions: &Permissions) -> Result<bool, Failure> {
    const VARIABLE: &str = "ANSIBLE_UNSAFE_WRITES";
    match (permissions.unsafe_writes, cx.node_variable(VARIABLE)?) {
        (None, Some(text)) => Value::from(text.as_str())
            .to_bool()
            .ok_or_else(|| Failure::new(format!("{VARIABLE} must be a boolean, got: {text}"))),
        (given, _) => Ok(given.unwrap_or(false)),
    }
}

/// As against a full disk, on which a write in place would destroy the old content.
fn is_read_only(error: &HostError) -> bool {
    let read_only = Some(rustix::io::Errno::ROFS.raw_os_error());
    matches!(error, HostError::File(it) if it.kind == ErrorKind::PermissionDenied || it.errno == read_only)
}

fn run_validation(
    cx: &Context<'_>,
    command: &str,
    staged: &str,
    attributes: Attributes,
) -> Result<Ran, Failure> {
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
        let word = if word.contains(' ') { word } else { cx.expand(&word)? };
        argv.push(
            word.split("%%").map(|part| part.replace("%s", path)).collect::<Vec<_>>().join("%"),
        );
    }
    let ran = cx.run(Command::new(argv))?;
    if ran.exit.success() {
        return Ok(ran);
    }
    let mut values = ran.values();
    values.take("rc");
    Err(Failure::new("failed to validate").with("exit_status", ran.exit.rc()).with_all(values))
}
