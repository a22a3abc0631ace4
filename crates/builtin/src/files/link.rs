//! The links of the `file` module.

use refit_event::Diff;
use refit_host::{FileKind, Inspect, Metadata, Request};
use refit_module::{Context, Failure};

use super::shared::NodeFile;
use super::shared::path::{join, parent};

pub struct Link<'a> {
    pub target: &'a str,
    pub hard: bool,
    pub force: bool,
}

impl Link<'_> {
    /// `source` is what the target leads to, if anything.
    pub fn ensure(
        &self,
        cx: &Context<'_>,
        file: &mut NodeFile,
        source: Option<Metadata>,
    ) -> Result<(), Failure> {
        let is_right = if self.hard {
            self.check_hard(file, source)
        } else {
            self.check_symbolic(cx, file, source.is_some())
        };
        if is_right? {
            return Ok(());
        }
        let before = file.metadata.as_ref().and_then(|link| link.link_target.as_deref());
        file.changes.add_if_different(
            "state",
            file.state(),
            if self.hard { "hard" } else { "link" },
        );
        if let Some(before) = before {
            file.changes.add("src", before.into(), self.target.into());
        }
        if cx.diff {
            let [before, after] =
                [before.unwrap_or("none"), self.target].map(|it| format!("link: {it}\n"));
            file.diffs.push(Diff { subject: file.path.clone(), before, after, ..Diff::default() });
        }
        let path = file.path.clone();
        if file.is(FileKind::Directory) {
            file.change(cx, Request::Remove { path: path.clone(), recursive: false })?;
        }
        file.change(cx, Request::Link { target: self.target.into(), path, hard: self.hard })
    }

    /// Whether the link is there already. Fails if it may not be made.
    fn check_symbolic(
        &self,
        cx: &Context<'_>,
        file: &NodeFile,
        target_exists: bool,
    ) -> Result<bool, Failure> {
        let (host, path) = (cx.host()?, &file.path);
        let sought = join(parent(path), self.target);
        if !self.force && !target_exists {
            let message = format!(
                "src file does not exist, use 'force=yes' if you really want to create the link: {sought}"
            );
            return Err(file.failure(message).with("src", self.target));
        }
        match file.state() {
            "absent" | "link" => {}
            state if !self.force => {
                return Err(
                    file.failure(format!("refusing to convert from {state} to symlink for {path}"))
                );
            }
            "directory" if !host.list(path, 1, Inspect::default())?.is_empty() => {
                return Err(file.failure(format!(
                    "the directory {path} is not empty, refusing to convert it"
                )));
            }
            _ => {}
        }
        Ok(file.metadata.as_ref().and_then(|link| link.link_target.as_deref()) == Some(self.target))
    }

    fn check_hard(&self, file: &NodeFile, source: Option<Metadata>) -> Result<bool, Failure> {
        let refuse = |message: &str| {
            Err(file.failure(message).with("src", self.target).with("dest", &file.path))
        };
        let Some(source) = source else { return refuse("src does not exist") };
        match &file.metadata {
            Some(old) if (old.device, old.inode) == (source.device, source.inode) => Ok(true),
            Some(old) if self.force || old.kind == FileKind::Symlink => Ok(false),
            Some(old) if old.links > 1 => {
                refuse("Cannot link, different hard link exists at destination")
            }
            Some(_) => refuse("Cannot link, file exists at destination"),
            None => Ok(false),
        }
    }
}
