//! A method for each kind of request, for callers that have nothing to batch.

use std::io::Read;
use std::sync::Arc;

use refit_event::Stream;

use super::{
    Account, Attributes, Captured, Command, FileContent, FileError, Group, Host, HostError,
    Inspect, ListedFile, Metadata, Reply, Request, Space,
};

const MOST_RESTARTS: u32 = 8;

/// The outcome of one request of a batch. Each method takes the reply that its request is documented to get.
#[derive(Clone, Debug)]
pub struct Answer(pub Result<Reply, FileError>);

macro_rules! take_reply {
    ($($name:ident -> $output:ty: $reply:pat => $value:expr;)*) => {
        impl Answer {
            $(pub fn $name(self) -> Result<$output, HostError> {
                match self.0? {
                    $reply => Ok($value),
                    _ => Err(HostError::protocol(concat!("expected a reply of the kind ", stringify!($name)))),
                }
            })*
        }
    };
}

take_reply! {
    done -> (): Reply::Done => ();
    metadata -> Option<Metadata>: Reply::Metadata(metadata) => metadata.map(|boxed| *boxed);
    bytes -> (Vec<u8>, bool): Reply::Bytes { data, complete } => (data, complete);
    entries -> Vec<ListedFile>: Reply::Entries(entries) => entries;
    files -> Vec<FileContent>: Reply::Files(files) => files;
    space -> Space: Reply::Space(space) => space;
    captured -> Captured: Reply::Captured(captured) => captured;
    path -> String: Reply::Path(path) => path;
    paths -> Vec<String>: Reply::Paths(paths) => paths;
    account -> Option<Account>: Reply::Account(account) => account;
    group -> Option<Group>: Reply::Group(group) => group;
}

impl dyn Host + '_ {
    /// Runs a command whose output is small and belongs in no log.
    pub fn capture(&self, command: &Command) -> Result<Captured, HostError> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let exit = self.run(command, &mut |stream, bytes| match stream {
            Stream::Stdout => stdout.extend_from_slice(bytes),
            Stream::Stderr => stderr.extend_from_slice(bytes),
        })?;
        match exit.shortfall {
            Some(shortfall) if !exit.timed_out => Err(HostError::PartialOutput(shortfall)),
            _ => Ok(Captured { exit, stdout, stderr }),
        }
    }

    /// A batch of fixed size: `let [file, owner] = host.ask([..])?`.
    pub fn ask<const N: usize>(&self, requests: [Request; N]) -> Result<[Answer; N], HostError> {
        self.batch(requests.into())?
            .try_into()
            .map_err(|_| HostError::protocol("a wrong number of replies"))
    }

    fn one(&self, request: Request) -> Result<Answer, HostError> {
        self.ask([request]).map(|[answer]| answer)
    }

    pub fn inspect(&self, path: &str, how: Inspect) -> Result<Option<Metadata>, HostError> {
        self.one(Request::Inspect { path: path.into(), how })?.metadata()
    }

    /// Follows links.
    pub fn stat(&self, path: &str) -> Result<Option<Metadata>, HostError> {
        self.inspect(path, Inspect { follow: true, checksum: None })
    }

    pub fn lstat(&self, path: &str) -> Result<Option<Metadata>, HostError> {
        self.inspect(path, Inspect::default())
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>, HostError> {
        self.finish_read(path, self.one(Request::Read { path: path.into(), offset: 0 })?)
    }

    /// The whole file, given the answer to a batched `Read` of its start.
    pub fn finish_read(&self, path: &str, start: Answer) -> Result<Vec<u8>, HostError> {
        let (mut data, complete) = start.bytes()?;
        if !complete {
            data.clear();
            self.download(path, &mut data)?;
        }
        Ok(data)
    }

    pub fn list(&self, path: &str, depth: u32, how: Inspect) -> Result<Vec<ListedFile>, HostError> {
        self.one(Request::List { path: path.into(), depth, how })?.entries()
    }

    pub fn glob(&self, pattern: &str) -> Result<Vec<String>, HostError> {
        self.one(Request::Glob { pattern: pattern.into() })?.paths()
    }

    pub fn real_path(&self, path: &str) -> Result<String, HostError> {
        self.one(Request::RealPath { path: path.into() })?.path()
    }

    pub fn account(&self, name: &str) -> Result<Option<Account>, HostError> {
        self.one(Request::Account { name: name.into() })?.account()
    }

    pub fn group(&self, name: &str) -> Result<Option<Group>, HostError> {
        self.one(Request::Group { name: name.into() })?.group()
    }

    pub fn write(
        &self,
        path: &str,
        data: impl Into<Vec<u8>>,
        attributes: Attributes,
    ) -> Result<(), HostError> {
        self.one(Request::Write { path: path.into(), data: data.into(), attributes })?.done()
    }

    /// Gives the path of a file that awaits `commit` or `remove`.
    pub fn stage(&self, path: &str, data: impl Into<Vec<u8>>) -> Result<String, HostError> {
        self.one(Request::Stage { path: path.into(), data: data.into() })?.path()
    }

    /// Runs `work` that stages files. The node removes staged files when a session ends, so if
    /// `work` fails and the session was replaced meanwhile, it is run again, a few times at most.
    pub fn staging<T, E>(&self, mut work: impl FnMut() -> Result<T, E>) -> Result<T, E> {
        for _ in 0..MOST_RESTARTS {
            let before = self.session();
            let result = work();
            let is_new = |before| self.session().is_ok_and(|now| !Arc::ptr_eq(&now, &before));
            if result.is_ok() || !before.is_ok_and(is_new) {
                return result;
            }
        }
        work()
    }

    /// As `stage`, for content of any size.
    pub fn stage_from(&self, path: &str, content: &mut dyn Read) -> Result<String, HostError> {
        let staged = self.stage(path, [])?;
        self.upload(&staged, content).inspect_err(|_| drop(self.remove(&staged, false)))?;
        Ok(staged)
    }

    pub fn commit(
        &self,
        staged: &str,
        path: &str,
        attributes: Attributes,
    ) -> Result<(), HostError> {
        self.one(Request::Commit { staged: staged.into(), path: path.into(), attributes })?.done()
    }

    pub fn copy(&self, from: &str, to: &str, attributes: Attributes) -> Result<(), HostError> {
        self.one(Request::Copy { from: from.into(), to: to.into(), attributes })?.done()
    }

    /// Gives the folders that were made.
    pub fn make_directory(
        &self,
        path: &str,
        attributes: Attributes,
    ) -> Result<Vec<String>, HostError> {
        self.one(Request::MakeDirectory { path: path.into(), attributes })?.paths()
    }

    pub fn remove(&self, path: &str, recursive: bool) -> Result<(), HostError> {
        self.one(Request::Remove { path: path.into(), recursive })?.done()
    }

    pub fn link(&self, target: &str, path: &str, hard: bool) -> Result<(), HostError> {
        self.one(Request::Link { target: target.into(), path: path.into(), hard })?.done()
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<(), HostError> {
        self.one(Request::Rename { from: from.into(), to: to.into() })?.done()
    }

    pub fn set_attributes(
        &self,
        path: &str,
        attributes: Attributes,
        follow: bool,
    ) -> Result<(), HostError> {
        self.one(Request::SetAttributes { path: path.into(), attributes, follow })?.done()
    }

    /// A private file or folder in the system's temporary folder, which the caller removes.
    pub fn temporary(&self, suffix: &str, directory: bool) -> Result<String, HostError> {
        self.one(Request::Temporary {
            parent: None,
            prefix: "refit.".into(),
            suffix: suffix.into(),
            directory,
        })?
        .path()
    }
}
