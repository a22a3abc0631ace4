//! Answers the requests of a batch.

mod change;
mod inherit;
mod inspect;
mod lock;
mod paths;
mod replace;
pub mod staged;

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

pub use inspect::hexadecimal;
use refit_agent::protocol::{FileContent, FileError, NewContent, Replacement, Reply, Request};

use crate::accounts::Accounts;
use crate::commands;

pub fn answer(requests: Vec<Request>) -> Vec<Result<Reply, FileError>> {
    let (mut stopped, mut accounts) = (false, Accounts::default());
    let answers = requests.into_iter().map(|request| {
        if stopped {
            return Err(FileError::skipped());
        }
        let changes = request.changes();
        if changes || matches!(request, Request::Probe { .. }) {
            accounts = Accounts::default();
        }
        answer_one(request, &mut accounts).inspect_err(|_| stopped = changes)
    });
    answers.collect()
}

fn answer_one(request: Request, accounts: &mut Accounts) -> Result<Reply, FileError> {
    let done = |()| Reply::Done;
    match request {
        Request::Inspect { path, how } => at(&path, |path| inspect::inspect(path, how, accounts))
            .map(|found| Reply::Metadata(found.map(Box::new))),
        Request::Read { path, offset } => at(&path, |path| inspect::read(path, offset))
            .map(|data| Reply::Bytes { complete: data.len() < Request::READ_LIMIT, data }),
        Request::List { path, depth, how } => {
            at(&path, |path| inspect::list(path, depth, how)).map(Reply::Entries)
        }
        Request::Glob { pattern } => Ok(Reply::Paths(paths::glob(&pattern))),
        Request::ReadGlob { pattern } => {
            let read = |path: String| {
                Some(FileContent { data: inspect::read(Path::new(&path), 0).ok()?, path })
            };
            Ok(Reply::Files(paths::candidates(&pattern).into_iter().filter_map(read).collect()))
        }
        Request::Space { path } => at(&path, inspect::space).map(Reply::Space),
        Request::Probe { command } => commands::capture(command).map(Reply::Captured),
        Request::RealPath { path } => at(&path, paths::real).map(|path| Reply::Path(text(&path))),
        Request::Account { name } => Ok(Reply::Account(accounts.user(&name))),
        Request::Group { name } => Ok(Reply::Group(accounts.group(&name))),
        Request::Write { path, data, attributes } => {
            replace(&Replacement::new(path, NewContent::Bytes(data), attributes))
        }
        Request::Replace(how) => replace(&how),
        Request::Stage { path, data } => at(&path, |path| replace::stage(path, &mut &data[..]))
            .map(|staged| Reply::Path(text(&staged))),
        Request::WriteAt { path, offset, data } => {
            at(&path, |path| File::options().write(true).open(path)?.write_all_at(&data, offset))
                .map(done)
        }
        Request::Commit { staged, path, attributes } => {
            replace(&Replacement::new(path, NewContent::Staged(staged), attributes))
        }
        Request::Copy { from, to, attributes } => {
            let source = at(&from, |from| File::open(from))?;
            at(&to, |_| replace::copy(source, Path::new(&from), &to, attributes)).map(done)
        }
        Request::MakeDirectory { path, attributes } => {
            at(&path, |path| change::make_directory(path, attributes)).map(Reply::Paths)
        }
        Request::Remove { path, recursive } => {
            at(&path, |path| change::remove(path, recursive)).map(done)
        }
        Request::Link { target, path, hard } => {
            at(&path, |path| replace::link(Path::new(&target), path, hard)).map(done)
        }
        Request::Rename { from, to } => at(&from, |from| fs::rename(from, &to)).map(done),
        Request::SetAttributes { path, attributes, follow } => {
            at(&path, |path| change::set_attributes(path, attributes, follow)).map(done)
        }
        Request::Create { path, directory } => {
            at(&path, |path| change::create(path, directory)).map(done)
        }
        Request::Temporary { parent, prefix, suffix, directory } => {
            let parent = parent.unwrap_or_else(|| text(&std::env::temp_dir()));
            let made = at(&parent, |parent| change::temporary(parent, &prefix, &suffix, directory));
            made.map(|path| Reply::Path(text(&path)))
        }
    }
}

fn replace(how: &Replacement) -> Result<Reply, FileError> {
    let was_as_expected = at(&how.path, |_| replace::replace(how))?;
    was_as_expected.then_some(Reply::Done).ok_or_else(|| FileError::outdated(&how.path))
}

fn at<T>(path: &str, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, FileError> {
    work(Path::new(path)).map_err(|error| FileError::new(path, &error))
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Turns "nothing is there" into `None`.
fn existing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        result => result.map(Some),
    }
}
