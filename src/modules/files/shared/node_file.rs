//! A path on the node, what is there, and the differences made to it.

use super::{Permissions, octal};
use crate::event::Diff;
use crate::host::{Algorithm, Attributes, Expected, FileKind, Inspect, Metadata, Request};
use crate::map;
use crate::modules::{Context, Failure, Outcome};
use crate::value::Map;

pub struct NodeFile {
    pub path: String,
    /// Kept up to date by the changes that are made. Check mode makes none.
    pub metadata: Option<Metadata>,
    pub diffs: Vec<Diff>,
    /// What must still be there for new content to be written.
    pub expected: Expected,
}

impl NodeFile {
    pub const WITH_CHECKSUM: Inspect = Inspect { follow: false, checksum: Some(Algorithm::Sha1) };
    pub const FOLLOWING: Inspect = Inspect { follow: true, checksum: None };

    pub fn new(path: impl Into<String>, metadata: Option<Metadata>) -> Self {
        Self { path: path.into(), metadata, diffs: Vec::new(), expected: Expected::Anything }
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
        match self.metadata.as_ref().map(|metadata| (metadata.kind, metadata.links)) {
            None => "absent",
            Some((FileKind::Symlink, _)) => "link",
            Some((FileKind::Directory, _)) => "directory",
            Some((_, 2..)) => "hard",
            Some(_) => "file",
        }
    }

    /// Makes a change and looks at the result, in one round trip.
    pub fn change(&mut self, cx: &Context<'_>, request: Request) -> Result<(), Failure> {
        cx.change(|| {
            let look = Request::Inspect { path: self.path.clone(), how: Inspect::default() };
            let [changed, looked] = cx.host()?.ask([request, look])?;
            changed.0.map_err(crate::host::HostError::from)?;
            self.metadata = looked.metadata()?;
            Ok(())
        })?;
        Ok(())
    }

    /// Gives the file, if it exists, the owner, group, mode and labels asked for. Says if that changed any of the first three.
    pub fn enforce(&mut self, cx: &Context<'_>, wanted: &Permissions) -> Result<bool, Failure> {
        let Some(current) = &self.metadata else { return Ok(false) };
        let attributes = wanted.difference(cx, current).map_err(|why| self.blame(why))?;
        let differs = attributes != Attributes::default();
        if differs {
            let (before, mode) = (current.clone(), attributes.mode.unwrap_or(current.mode));
            self.note(cx, "mode", &octal(before.mode), &octal(mode));
            self.note(cx, "owner", &before.uid, &attributes.uid.unwrap_or(before.uid));
            self.note(cx, "group", &before.gid, &attributes.gid.unwrap_or(before.gid));
            let path = self.path.clone();
            self.change(cx, Request::SetAttributes { path, attributes, follow: false })?;
        }
        wanted.labels.enforce(cx, &self.path)?;
        Ok(differs)
    }

    /// Makes the folder and its parents, each with the permissions.
    pub fn make_directory(&mut self, cx: &Context<'_>, with: &Permissions) -> Result<(), Failure> {
        // In check mode the owner may be one that an earlier task would have made.
        let attributes = if cx.check { Attributes::default() } else { with.for_new(cx, true)? };
        self.note(cx, "state", &"absent", &"directory");
        self.change(cx, Request::MakeDirectory { path: self.path.clone(), attributes })
    }

    /// Adds one property to the diff, if it differs.
    pub fn note<T: std::fmt::Display + PartialEq>(
        &mut self,
        cx: &Context<'_>,
        name: &str,
        before: &T,
        after: &T,
    ) {
        if cx.diff && before != after {
            let [before, after] = [before, after].map(|value| format!("{name}: {value}\n"));
            self.diffs.push(Diff { subject: self.path.clone(), before, after });
        }
    }

    /// The return values that describe an existing file.
    pub fn values(&self) -> Map {
        let Some(metadata) = &self.metadata else { return Map::new() };
        map! {
            "uid" => metadata.uid,
            "gid" => metadata.gid,
            "owner" => metadata.owner.clone().unwrap_or_else(|| metadata.uid.to_string()),
            "group" => metadata.group.clone().unwrap_or_else(|| metadata.gid.to_string()),
            "mode" => octal(metadata.mode),
            "state" => self.state(),
            "size" => metadata.size,
        }
    }

    /// The task's result with this file's diffs, and nothing about the file.
    pub fn bare_outcome(self, cx: &Context<'_>) -> Outcome {
        Outcome { diffs: self.diffs, ..Outcome::new(cx.changed()) }
    }

    /// The task's result, which names this file under `key` and describes it.
    pub fn outcome(self, cx: &Context<'_>, key: &str) -> Outcome {
        let values = self.values().with(key, &self.path);
        self.bare_outcome(cx).with_all(values)
    }

    pub fn blame(&self, failure: Failure) -> Failure {
        failure.with("path", &self.path).with_all(self.values())
    }

    pub fn failure(&self, message: impl Into<String>) -> Failure {
        self.blame(Failure::new(message))
    }
}
