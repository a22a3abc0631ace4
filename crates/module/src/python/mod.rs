//! Runs a module that refit lacks: ansible-core packs it on the jump host, and the node runs it.

pub mod action;
pub mod connection;
mod job;
mod packing;
mod payload;
mod reply;
mod source;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use refit_event::Stream;
use refit_python::Ansible;
use refit_value::{Map, Value};

pub use self::job::conclude_job;
use self::packing::Packer;
use super::definition::External;
use super::{Context, ModuleResult, Outcome, Purpose};

/// A module that Ansible can find.
#[derive(Debug)]
pub struct Found {
    pub name: String,
    pub path: PathBuf,
}

pub struct PythonModule {
    found: Found,
    packer: Packer,
}

impl PythonModule {
    pub fn new(found: Found, ansible: &Arc<Ansible>) -> Self {
        Self { packer: Packer::new(&found, ansible), found }
    }
}

impl External for PythonModule {
    fn run(&self, arguments: &Map, cx: &Context<'_>) -> ModuleResult {
        let (command, files) = self.packer.command(arguments, cx)?;
        if cx.detached.is_some() {
            return job::start(command, files, cx);
        }
        let host = cx.host()?;
        let ticket = cx.journal.ticket(&host, Purpose::Task)?;
        if ticket.is_assumed_done {
            return Ok(Outcome::new(true));
        }
        let command = ticket.stamp(cx.in_task(command));
        let (arguments, mut result) = (Value::from(arguments.clone()), None);
        let ran = cx.logged(&self.found.name, |log| {
            let mut stdout = Vec::new();
            let ending = host.run(&command, &mut |stream, bytes| match stream {
                Stream::Stdout => stdout.extend_from_slice(bytes),
                Stream::Stderr => log(stream, bytes),
            });
            // The JSON is not logged, because it may hold secrets that are not known until it is
            // parsed.
            let (found, rest) = reply::split(&String::from_utf8_lossy(&stdout), cx);
            if let Some(echo) =
                found.as_ref().and_then(|it| it.get("invocation")?.get("module_args"))
            {
                reply::learn_hidden(&arguments, echo, cx);
            }
            reply::learn_listed(found.as_ref(), cx);
            if !rest.trim().is_empty() {
                log(Stream::Stdout, rest.as_bytes());
            }
            result = found;
            ending
        })?;
        reply::conclude(result, ran, cx)
    }
}

impl fmt::Debug for PythonModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.found.fmt(f)
    }
}
