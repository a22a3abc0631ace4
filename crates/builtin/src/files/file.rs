use refit_host::{Command, FileKind, Inspect, Metadata, Request};
use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::map;
use refit_value::{Map, Value};

use super::link::Link;
use super::shared::path::{as_operand, base_name, join, parent};
use super::shared::{NodeFile, Permissions};
use super::times::Times;

/// Makes or removes a file, folder or link, and sets its owner, mode and times.
#[derive(Params)]
pub struct File {
    /// The path to manage.
    #[param(alias = "dest", alias = "name")]
    path: String,
    /// What should be there. By default, what is there now.
    state: Option<State>,
    /// What a link points to.
    src: Option<String>,
    /// Set the permissions of all that a folder holds.
    recurse: bool,
    /// Make a link even if its target is missing, or a file is in its place.
    force: bool,
    /// Act on what a link points to.
    #[param(default = true)]
    follow: bool,
    /// Change nothing, and say whether the file looks binary. Action plugins ask this for a diff.
    #[param(name = "_diff_peek")]
    diff_peek: Option<bool>,
    #[param(flatten)]
    times: Times,
    #[param(flatten)]
    permissions: Permissions,
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
enum State {
    Absent,
    Directory,
    File,
    Hard,
    Link,
    Touch,
}

refit_module::register!(File);

impl Module for File {
    const NAMES: &[&str] = &["ansible.builtin.file"];

    fn run_for_plugin(mut arguments: Map, cx: &Context<'_>) -> ModuleResult {
        let name = arguments.take("_original_basename");
        let mut module = Self::from_arguments("file", arguments)?;
        let (host, path) = (cx.host()?, cx.path(&module.path)?);
        if let Some(name) = name.as_ref().and_then(Value::as_str)
            && !matches!(module.state, Some(State::Link | State::Absent))
            && host.stat(&path)?.is_some_and(|it| it.kind == FileKind::Directory)
        {
            module.path = join(&path, name);
        }
        module.run(cx)
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let path = cx.path(&self.path)?;
        if self.diff_peek.is_some() {
            return peek(cx, &path);
        }
        if cx.check && self.state != Some(State::Absent) {
            self.permissions.warn_of_unknown_owners(cx)?;
        }
        let src = self.src.as_deref().filter(|src| !src.is_empty());
        let src = src.map(|src| cx.path(src)).transpose()?;
        let sought = match (&src, self.state) {
            (Some(src), Some(State::Hard)) => src.clone(),
            (Some(src), _) => join(parent(&path), src),
            (None, _) => ".".into(),
        };
        let [own, source] = cx.host()?.ask([
            Request::Inspect { path: path.clone(), how: Inspect::default() },
            Request::Inspect { path: sought, how: NodeFile::FOLLOWING },
        ])?;
        let mut file = NodeFile::new(path, own.metadata()?);
        if let (Some(src), Some(State::Hard)) = (&src, self.state)
            && file.exists()
            && cx.host()?.stat(&file.path)?.is_some_and(|it| it.kind == FileKind::Directory)
        {
            file = NodeFile::inspect(cx, &join(&file.path, base_name(src)), Inspect::default())?;
        }
        let state = self.state.unwrap_or(match file.state() {
            "absent" if self.recurse => State::Directory,
            "directory" => State::Directory,
            "link" => State::Link,
            "hard" => State::Hard,
            _ => State::File,
        });
        if self.recurse && state != State::Directory {
            return Err(file.failure("recurse option requires state to be 'directory'"));
        }
        if src.is_some() && !matches!(state, State::Link | State::Hard) {
            return Err(file.failure("src option requires state to be 'link' or 'hard'."));
        }
        match state {
            State::Absent => remove(cx, file),
            State::Directory => self.directory(cx, self.followed(cx, file)?),
            State::File => self.existing(cx, self.followed(cx, file)?),
            State::Touch => self.touch(cx, file),
            State::Link | State::Hard => {
                self.link(cx, file, src, source.metadata().ok().flatten(), state == State::Hard)
            }
        }
    }
}

impl File {
    fn followed(&self, cx: &Context<'_>, file: NodeFile) -> Result<NodeFile, Failure> {
        if self.follow { file.resolved(cx, Inspect::default()) } else { Ok(file) }
    }

    fn adjust(&self, cx: &Context<'_>, file: &mut NodeFile) -> Result<(), Failure> {
        file.enforce(cx, &self.permissions)?;
        self.times.enforce(cx, file, self.state == Some(State::Touch))
    }

    /// Adjusts the file, or with `follow` what it points to, and says if there was anything to adjust.
    fn adjust_through(&self, cx: &Context<'_>, file: &mut NodeFile) -> Result<bool, Failure> {
        if !(self.follow && file.is(FileKind::Symlink)) {
            return self.adjust(cx, file).map(|()| true);
        }
        let mut target =
            NodeFile::inspect(cx, &cx.host()?.real_path(&file.path)?, Inspect::default())?;
        self.adjust(cx, &mut target)?;
        file.diffs.append(&mut target.diffs);
        file.changes.append(std::mem::take(&mut target.changes));
        Ok(target.exists())
    }

    fn existing(&self, cx: &Context<'_>, mut file: NodeFile) -> ModuleResult {
        let state = file.state();
        if !matches!(state, "file" | "hard") {
            let message = format!("file ({}) is {state}, cannot continue", file.path);
            return Err(file.failure(message).with("state", state));
        }
        if self.state == Some(State::File) {
            file.changes.add_if_different("state", state, "file");
        }
        self.adjust(cx, &mut file)?;
        Ok(report(cx, file, "path"))
    }

    fn directory(&self, cx: &Context<'_>, mut folder: NodeFile) -> ModuleResult {
        match folder.state() {
            "absent" => folder.make_directory(cx, &self.permissions)?,
            "directory" => {}
            other => {
                return Err(folder.failure(format!("{} already exists as a {other}", folder.path)));
            }
        }
        self.adjust(cx, &mut folder)?;
        if self.recurse && folder.exists() {
            self.adjust_content(cx, &folder.path, &mut vec![cx.host()?.real_path(&folder.path)?])?;
        }
        Ok(report(cx, folder, "path"))
    }

    /// `visited` holds the trees already done, so that links cannot lead in a circle.
    fn adjust_content(
        &self,
        cx: &Context<'_>,
        folder: &str,
        visited: &mut Vec<String>,
    ) -> Result<(), Failure> {
        for entry in cx.host()?.list(folder, u32::MAX, Inspect::default())? {
            let mut file = NodeFile::new(join(folder, &entry.path), Some(entry.metadata));
            if self.follow && file.is(FileKind::Symlink) {
                file.enforce(cx, &self.permissions.for_link())?;
                let mut target = file.resolved(cx, Inspect::default())?;
                self.adjust(cx, &mut target)?;
                let is_done = |tree: &String| std::path::Path::new(&target.path).starts_with(tree);
                if target.is(FileKind::Directory) && !visited.iter().any(is_done) {
                    visited.push(target.path.clone());
                    self.adjust_content(cx, &target.path, visited)?;
                }
            } else {
                self.adjust(cx, &mut file)?;
            }
        }
        Ok(())
    }

    fn touch(&self, cx: &Context<'_>, mut file: NodeFile) -> ModuleResult {
        if file.exists() {
            if self.follow && !file.leads_somewhere(cx)? {
                return Err(file.failure(format!("{} is a link that leads nowhere", file.path)));
            }
            file.changes.add_if_different("state", file.state(), "touch");
            self.adjust_through(cx, &mut file)?;
            return Ok(report(cx, file, "dest"));
        }
        file.note(cx, "state", "absent", "touch");
        cx.change(|| {
            let (host, command) = (cx.host()?, Command::new(["touch", &as_operand(&file.path)]));
            cx.run(command)?.or_fail("Error, could not touch target")?;
            file.metadata = host.lstat(&file.path)?;
            // The next run would take a file that is left for a finished one.
            self.adjust(cx, &mut file).inspect_err(|_| drop(host.remove(&file.path, false)))
        })?;
        Ok(if cx.check { file.outcome(cx, "dest") } else { report(cx, file, "dest") })
    }

    fn link(
        &self,
        cx: &Context<'_>,
        mut file: NodeFile,
        src: Option<String>,
        source: Option<Metadata>,
        hard: bool,
    ) -> ModuleResult {
        match &src {
            Some(target) => {
                Link { target, hard, force: self.force }.ensure(cx, &mut file, source)?;
            }
            None if file.state() == if hard { "hard" } else { "link" } => {}
            None => {
                let kind = if hard { "hardlinks" } else { "links" };
                return Err(file.failure(format!("src is required for creating new {kind}")));
            }
        }
        let current = file.metadata.as_ref().and_then(|link| link.link_target.clone());
        let src = match src {
            None if self.follow && file.leads_somewhere(cx)? => current,
            given => given,
        };
        let asks_more = self.permissions.is_given() || self.times.is_given();
        if asks_more && !self.adjust_through(cx, &mut file)? && !cx.check {
            cx.warn(
                "the link's target does not exist; set `follow: false` to act on the link itself",
            );
        }
        Ok(report(cx, file, "dest").with("src", src))
    }
}

fn peek(cx: &Context<'_>, path: &str) -> ModuleResult {
    /// Ansible shows no diff of a larger file in any case.
    const MOST_BYTES: u64 = 1 << 20;
    let file = NodeFile::inspect(cx, path, NodeFile::FOLLOWING)?;
    let is_read =
        |it: &Metadata| it.kind == FileKind::File && it.access.read && it.size <= MOST_BYTES;
    let is_binary =
        file.metadata.as_ref().is_some_and(is_read) && cx.host()?.read(path)?.contains(&0);
    let state = file.state();
    Ok(file.outcome(cx, "path").with("state", state).with("appears_binary", is_binary))
}

fn remove(cx: &Context<'_>, mut file: NodeFile) -> ModuleResult {
    if !file.exists() {
        return Ok(file.outcome(cx, "path").with("state", "absent"));
    }
    file.note(cx, "state", file.state(), "absent");
    if cx.diff && cx.step.task.is_registered && file.is(FileKind::Directory) {
        file.changes.add_before("path_content", content_of(cx, &file.path)?);
    }
    file.change(cx, Request::Remove { path: file.path.clone(), recursive: true })?;
    let state = file.state();
    Ok(report(cx, file, "path").with("state", state))
}

fn content_of(cx: &Context<'_>, folder: &str) -> Result<Map, Failure> {
    let entries = cx.host()?.list(folder, u32::MAX, Inspect::default())?;
    let paths = entries.iter().map(|entry| join(folder, &entry.path)).collect();
    // A link to a folder counts as one.
    let found = NodeFile::inspect_all(cx, paths, NodeFile::FOLLOWING).unwrap_or_default();
    let paths = |folders: bool| -> Vec<_> {
        let such = found.iter().filter(|it| it.is(FileKind::Directory) == folders);
        such.map(|it| it.path.clone()).collect()
    };
    Ok(map! { "directories" => paths(true), "files" => paths(false) })
}

fn report(cx: &Context<'_>, file: NodeFile, key: &str) -> Outcome {
    let diff = cx.diff.then(|| file.changes.of_path(&file.path));
    file.outcome(cx, key).with_some("diff", diff)
}
