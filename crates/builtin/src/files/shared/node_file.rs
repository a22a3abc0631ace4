//! A path on the node, what is there, and the differences made to it.

use refit_event::Diff;
use refit_host::{
    Algorithm, Attributes, Expected, FileKind, Inspect, Metadata, Request, Timestamp,
};
use refit_module::{Context, Failure, Outcome, Ran};
use refit_value::map;
use refit_value::{Map, Value};

use super::path::parent;
use super::{Changes, Mode, Permissions, octal};

pub struct NodeFile {
    pub path: String,
    /// Kept up to date by the changes that are made. Check mode makes none.
    pub metadata: Option<Metadata>,
    /// The path as the task gave it, before any link was followed.
    pub named: String,
    /// The link at `named`, if `metadata` is of what it leads to.
    pub link: Option<Metadata>,
    /// For the console.
    pub diffs: Vec<Diff>,
    /// For the result.
    pub changes: Changes,
    /// The `validate` command that accepted the new content.
    pub validation: Option<Ran>,
    /// What must still be there for new content to be written.
    pub expected: Expected,
    /// The modification time of new content, if that is not now.
    pub new_time: Option<Timestamp>,
}

impl NodeFile {
    pub const WITH_CHECKSUM: Inspect = Inspect { follow: false, checksum: Some(Algorithm::Sha1) };
    pub const FOLLOWING: Inspect = Inspect { follow: true, checksum: None };

    pub fn new(path: impl Into<String>, metadata: Option<Metadata>) -> Self {
        let path = path.into();
        Self {
            named: path.clone(),
            path,
            metadata,
            link: None,
            diffs: Vec::new(),
            changes: Changes::default(),
            validation: None,
            expected: Expected::Anything,
            new_time: None,
        }
    }

    /// What the path leads to. Permissions go to that, and new content takes the place of a link.
    pub fn through(
        cx: &Context<'_>,
        path: &str,
        checksum: Option<Algorithm>,
    ) -> Result<Self, Failure> {
        let [own, target] = cx.host()?.ask([
            Request::Inspect { path: path.into(), how: Inspect::default() },
            Request::Inspect { path: path.into(), how: Inspect { follow: true, checksum } },
        ])?;
        let link = own.metadata()?.filter(|own| own.kind == FileKind::Symlink);
        Ok(Self { link, ..Self::new(path, target.metadata()?) })
    }

    pub fn inspect(cx: &Context<'_>, path: &str, how: Inspect) -> Result<Self, Failure> {
        Ok(Self::new(path, cx.host()?.inspect(path, how)?))
    }

    /// Any number of paths in one round trip.
    pub fn inspect_all(
        cx: &Context<'_>,
        paths: Vec<String>,
        how: Inspect,
    ) -> Result<Vec<Self>, Failure> {
        let requests = paths.iter().map(|path| Request::Inspect { path: path.clone(), how });
        let answers = cx.host()?.batch(requests.collect())?;
        paths.into_iter().zip(answers).map(|(path, a)| Ok(Self::new(path, a.metadata()?))).collect()
    }

    /// What a link points to, or else the file itself.
    pub fn resolved(self, cx: &Context<'_>, how: Inspect) -> Result<Self, Failure> {
        if !self.is(FileKind::Symlink) {
            return Ok(self);
        }
        Self::inspect(cx, &cx.host()?.real_path(&self.path)?, how)
    }

    pub fn exists(&self) -> bool {
        self.metadata.is_some()
    }

    pub fn is(&self, kind: FileKind) -> bool {
        self.metadata.as_ref().is_some_and(|metadata| metadata.kind == kind)
    }

    pub fn checksum(&self) -> Option<&str> {
        self.metadata.as_ref()?.checksum.as_deref()
    }

    /// In the words of the `file` module.
    pub fn state(&self) -> &'static str {
        self.metadata.as_ref().map_or("absent", state_of)
    }

    /// Whether there is anything at the end of the path, through any link.
    pub fn leads_somewhere(&self, cx: &Context<'_>) -> Result<bool, Failure> {
        Ok(match &self.metadata {
            Some(link) if link.kind == FileKind::Symlink && !link.access.read => {
                cx.host()?.stat(&self.path)?.is_some()
            }
            other => other.is_some(),
        })
    }

    /// Fails unless the folder that is to hold the file exists.
    pub fn require_folder(&self, cx: &Context<'_>) -> Result<(), Failure> {
        let folder = parent(&self.path);
        if self.exists() || cx.host()?.stat(folder)?.is_some() {
            return Ok(());
        }
        Err(Failure::new(format!("Destination directory {folder} does not exist")))
    }

    /// Makes a change and looks at the result, in one round trip.
    pub fn change(&mut self, cx: &Context<'_>, request: Request) -> Result<(), Failure> {
        cx.change(|| {
            let how = Inspect { follow: self.link.is_some(), checksum: None };
            let look = Request::Inspect { path: self.path.clone(), how };
            let [changed, looked] = cx.host()?.ask([request, look])?;
            changed.0.map_err(refit_host::HostError::from)?;
            self.metadata = looked.metadata()?;
            Ok(())
        })?;
        Ok(())
    }

    /// Makes it a symbolic link to `target`, unless it is one.
    pub fn point_to(&mut self, cx: &Context<'_>, target: String) -> Result<(), Failure> {
        if self.metadata.as_ref().and_then(|it| it.link_target.as_ref()) == Some(&target) {
            return Ok(());
        }
        self.change(cx, Request::Link { target, path: self.path.clone(), hard: false })
    }

    /// Gives the file, if it exists, the owner, group, mode and labels asked for. Says if that changed any.
    pub fn enforce(&mut self, cx: &Context<'_>, wanted: &Permissions) -> Result<bool, Failure> {
        let Some(current) = self.metadata.clone() else { return Ok(false) };
        let is_behind_link = self.link.is_some() && self.path == self.named && wanted.is_given();
        let path =
            if is_behind_link { cx.host()?.real_path(&self.path)? } else { self.path.clone() };
        let attributes = wanted.difference(cx, &current).map_err(|why| self.blame(why))?;
        let differs = attributes != Attributes::default();
        if differs {
            self.note_attributes(cx, &current, attributes);
            let path = path.clone();
            self.change(cx, Request::SetAttributes { path, attributes, follow: false })?;
        }
        Ok(wanted.labels.enforce(cx, &path, &mut self.changes)? || differs)
    }

    pub fn note_attributes(&mut self, cx: &Context<'_>, before: &Metadata, change: Attributes) {
        let mode = Permissions::mode_after_chown(before, change);
        self.note(cx, "mode", octal(mode), octal(change.mode.unwrap_or(mode)));
        self.note(cx, "owner", before.uid, change.uid.unwrap_or(before.uid));
        self.note(cx, "group", before.gid, change.gid.unwrap_or(before.gid));
    }

    /// Makes the folder and its parents, each with the permissions.
    pub fn make_directory(&mut self, cx: &Context<'_>, with: &Permissions) -> Result<(), Failure> {
        // In check mode the owner may be one that an earlier task would have made.
        let attributes = if cx.check { Attributes::default() } else { with.for_new(cx, true)? };
        self.note(cx, "state", "absent", "directory");
        // Clauses and diffs start from what the folder above and the umask give a new folder.
        let needs_start = matches!(with.mode, Some(Mode::Symbolic(_))) || cx.diff;
        if cx.check || !needs_start || !with.is_given() {
            return self.change(cx, Request::MakeDirectory { path: self.path.clone(), attributes });
        }
        let made =
            cx.change(|| Ok(cx.host()?.make_directory(&self.path, Attributes::default())?))?;
        let mut made = made.unwrap_or_default();
        made.pop();
        self.metadata = cx.host()?.stat(&self.path)?;
        self.enforce(cx, with)?;
        for mut above in Self::inspect_all(cx, made, Inspect::default())?.into_iter().rev() {
            above.enforce(cx, with)?;
        }
        Ok(())
    }

    /// Adds one property to the diff, if it differs.
    pub fn note(
        &mut self,
        cx: &Context<'_>,
        name: &str,
        before: impl Into<Value>,
        after: impl Into<Value>,
    ) {
        let (before, after): (Value, Value) = (before.into(), after.into());
        if before == after {
            return;
        }
        if cx.diff {
            let [before, after] = [&before, &after].map(|value| format!("{name}: {value}\n"));
            self.diffs.push(Diff { subject: self.path.clone(), before, after, ..Diff::default() });
        }
        self.changes.add(name, before, after);
    }

    /// The return values that describe an existing file, or the link by which it was named.
    pub fn values(&self) -> Map {
        let Some(metadata) = &self.metadata else { return Map::new() };
        let metadata = self.link.as_ref().unwrap_or(metadata);
        map! {
            "uid" => metadata.uid,
            "gid" => metadata.gid,
            "owner" => metadata.owner.clone().unwrap_or_else(|| metadata.uid.to_string()),
            "group" => metadata.group.clone().unwrap_or_else(|| metadata.gid.to_string()),
            "mode" => octal(metadata.mode),
            "state" => state_of(metadata),
            "size" => metadata.size,
        }
    }

    /// The task's result with this file's diffs, and nothing about the file.
    pub fn bare_outcome(self, cx: &Context<'_>) -> Outcome {
        Outcome { diffs: self.diffs, ..Outcome::new(cx.changed()) }
    }

    /// The task's result, which names this file under `key` and describes it.
    pub fn outcome(self, cx: &Context<'_>, key: &str) -> Outcome {
        let dangles = !self.leads_somewhere(cx).unwrap_or(false);
        let values = if dangles { Map::new() } else { self.values() }.with(key, &self.path);
        self.bare_outcome(cx).with_all(values)
    }

    pub fn blame(&self, failure: Failure) -> Failure {
        failure.with("path", &self.path).with_all(self.values())
    }

    pub fn failure(&self, message: impl Into<String>) -> Failure {
        self.blame(Failure::new(message))
    }
}

fn state_of(metadata: &Metadata) -> &'static str {
    match (metadata.kind, metadata.links) {
        (FileKind::Symlink, _) => "link",
        (FileKind::Directory, _) => "directory",
        (_, 2..) => "hard",
        _ => "file",
    }
}
